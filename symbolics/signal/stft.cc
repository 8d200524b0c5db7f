#include <string>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/fourier.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::stft {
namespace {

// How a signal is cut into frames.
struct Framing {
  Dim size;
  Dim hop;
  Dim margin;     // by how much the given window is shorter than a frame
  Tensor window;  // centred in a frame
};

Framing FramingOf(Call& call, DType dtype) {
  const Dim size = call.dim("n_fft");
  const Dim hop = call.dim("hop_length", FloorDiv(size, 4));
  const Dim length = call.dim("win_length", size);
  RaiseUnless(Possibly(Greater(size, 0)) && Possibly(Greater(hop, 0)), "n_fft and hop_length must be positive");
  RaiseUnless(Possibly(Greater(length, 0)) && Possibly(LessOrEqual(length, size)), "expected 0 < win_length <= n_fft");
  const Tensor window = call.has("window") ? call.tensor("window") : Full(call, {length}, 1, ir::StoredAs(dtype));
  RaiseUnless(window.rank() == 1 && Possibly(Equal(window.size(0), length)), "the window is ",
              ir::ToString(window.shape()), ", but win_length is ", length);
  const Dim margin = size - length;
  const Tensor padded = PadAxis(window.stored(), 0, FloorDiv(margin, 2), CeilDiv(margin, 2));
  return {size, hop, margin, window.is_plain() ? AssumeShape(padded, {size}) : Tensor::Complex(padded)};
}

// Pads axis 1 in one of the modes of torch.nn.functional.pad.
Tensor PadSignal(const Tensor& signal, const Dim& before, const Dim& after, const std::string& mode) {
  if (mode == "constant") return PadAxis(signal, 1, before, after);
  RaiseUnless(mode == "reflect" || mode == "replicate" || mode == "circular", "unrecognised padding mode ", mode);
  Dims pads(2 * signal.rank(), 0);
  pads[1] = before;
  pads[1 + signal.rank()] = after;
  const std::string onnx_mode = mode == "replicate" ? "edge" : mode == "circular" ? "wrap" : mode;
  return Emit("Pad", {signal, IntsTensor(signal.context(), pads)}, {{"mode", onnx_mode}});
}

Value Stft(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(ir::IsFloating(ir::StoredAs(self.dtype())), "expected a tensor of floating point or complex values");
  RaiseUnless(self.rank() == 1 || self.rank() == 2, "expected a 1-d or 2-d tensor");
  const Framing framing = FramingOf(call, self.dtype());
  const DType dtype = PromoteTypes(self.dtype(), framing.window.dtype());
  const bool is_complex = ir::IsComplex(dtype);
  const bool onesided = call.flag("onesided", !is_complex);
  RaiseUnless(!is_complex || !onesided, "cannot have a one-sided result if the window or the input is complex");

  Tensor signal = Cast(self, dtype).stored();
  if (self.rank() == 1) signal = Unsqueeze(signal, 0);
  const std::string mode = call.string("pad_mode", "constant");
  const bool aligned = call.flag("align_to_window", false);
  if (call.flag("center", false)) {
    signal = PadSignal(signal, FloorDiv(framing.size, 2), FloorDiv(framing.size, 2), mode);
  } else if (aligned) {
    signal = PadSignal(signal, FloorDiv(framing.margin, 2), CeilDiv(framing.margin, 2), mode);
  }
  RaiseUnless(Possibly(LessOrEqual(framing.size, signal.size(1))), "n_fft is ", framing.size, ", but there are only ",
              signal.size(1), " samples");

  const Dim frames = FloorDiv(signal.size(1) - framing.size, framing.hop) + 1;
  Tensor pairs = [&] {
    if (!is_complex) {
      return Emit("STFT",
                  {Unsqueeze(signal, 2), IntTensor(call, framing.hop), Cast(framing.window, dtype),
                   IntTensor(call, framing.size)},
                  {{"onesided", onesided}});
    }
    // ONNX Runtime's STFT misreads a complex signal, and ONNX has no complex window.
    const Tensor samples = IotaAlong(call, frames, 0, 2) * framing.hop + Iota(call, framing.size);
    const Tensor windowed = Times(Tensor::Complex(Gather(signal, 1, samples)), Cast(framing.window, dtype));
    return Fourier(windowed, {.axes = {2}, .sizes = {framing.size}}).stored();
  }();
  pairs = AssumeShape(pairs, {signal.size(0), frames, onesided ? FloorDiv(framing.size, 2) + 1 : framing.size, 2});
  pairs =
      Scale(Transpose(pairs, 1, 2), framing.size, call.flag("normalized") ? Scaling::kByRootOfSize : Scaling::kNone);
  if (self.rank() == 1) pairs = Squeeze(pairs, 0);
  // An old archive leaves it out. Today's PyTorch then raises, where the one that wrote it gave pairs.
  return call.flag("return_complex", is_complex) ? Tensor::Complex(pairs) : pairs;
}

// [batch, frames, size] to [batch, samples], with each frame one hop after the last. A frame is cut into pieces of one
// hop, and the nth pieces of all frames form a row. Reading those rows back one hop shorter shifts the nth by n hops.
Tensor OverlapAdd(const Tensor& frames, const Framing& framing) {
  const Dim batch = frames.size(0);
  const Dim count = frames.size(1);
  const Dim& hop = framing.hop;
  const Dim pieces = CeilDiv(framing.size, hop);
  const Tensor cut = Reshape(PadAxis(frames, 2, 0, pieces * hop - framing.size), {batch, count, pieces, hop});
  const Tensor rows = PadAxis(Transpose(cut, 1, 2), 2, 0, pieces);
  const Dim length = (count + pieces - 1) * hop;
  const Tensor flat = Narrow(Reshape(rows, {batch, pieces * (length + hop)}), 1, 0, pieces * length);
  return Sum(Reshape(flat, {batch, pieces, length}), {1});
}

Value Istft(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(ir::IsComplex(self.dtype()), "istft requires a complex-valued input tensor");
  RaiseUnless(self.rank() == 2 || self.rank() == 3, "expected a 2-d or 3-d tensor");
  const Framing framing = FramingOf(call, self.dtype());
  Require(framing.window.is_plain(), "the window is complex");
  const bool to_complex = call.flag("return_complex");
  RaiseUnless(
      Possibly(Equal(self.size(-2), framing.size)) || Possibly(Equal(self.size(-2), FloorDiv(framing.size, 2) + 1)),
      "there are ", self.size(-2), " frequencies, but n_fft is ", framing.size);
  // A real result needs only the first half of a two-sided input.
  RaiseUnless(!call.flag("onesided", false) || !to_complex, "cannot have a complex result of a one-sided input");

  const Tensor spectrum = Tensor::Complex(Transpose(ToRank(self.stored(), 4), 1, 2));
  const Transform transform{.axes = {2},
                            .sizes = {framing.size},
                            .scaling = call.flag("normalized") ? Scaling::kByRootOfSize : Scaling::kBySize,
                            .inverse = true};
  const Tensor frames = to_complex ? Fourier(spectrum, transform) : FourierToReal(spectrum, transform);

  const Dim count = spectrum.size(1);
  const Dim start = call.flag("center") ? FloorDiv(framing.size, 2) : 0;
  const Dim available = framing.size + (count - 1) * framing.hop - start;
  const Dim length = call.dim("length", available - start);
  const Dim kept = Min(length, available);
  const auto overlap = [&](const Tensor& x) { return Narrow(OverlapAdd(x, framing), 1, start, kept); };
  const Tensor window = Cast(framing.window, PromoteTypes(framing.window.dtype(), ir::StoredAs(self.dtype())));
  const Tensor envelope = overlap(Expand(window * window, {1, count, framing.size}));
  return OnEachPart(frames, [&](const Tensor& part) {
    const Tensor signal = PadAxis(overlap(Cast(part, window.dtype()) * window) / envelope, 1, 0, length - kept);
    return self.rank() == 2 ? Squeeze(signal, 0) : signal;
  });
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::stft", "aten::stft.center"}, Stft).TakingComplex().WithContiguousResult(false);
  registry.Add("aten::istft", Istft).TakingComplex().WithContiguousResult();
}

}  // namespace tsonnx::symbolics::stft
