#include <string>
#include <utility>

#include "symbolics/common/fourier.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::fft {
namespace {

enum class Kind : uint8_t { kComplex, kOfReal, kToReal };
enum class Direction : uint8_t { kForward, kInverse };

Scaling ScalingOf(const std::string& norm, Direction direction) {
  if (norm == "ortho") return Scaling::kByRootOfSize;
  RaiseUnless(norm == "forward" || norm == "backward", "invalid normalization mode '", norm, "'");
  return (norm == "forward") == (direction == Direction::kForward) ? Scaling::kBySize : Scaling::kNone;
}

// A size of -1 stands for the default.
Dim SizeOr(Context& context, const Dim& given, const Dim& fallback) {
  if (!Possibly(Equal(given, -1))) return given;
  if (given == -1) return fallback;
  return Scalar::Of(Where(Eq(IntTensor(context, given), -1), fallback, IntTensor(context, given))).ToDim();
}

Ints TransformedAxes(Call& call, const Tensor& self) {
  if (call.has("dim")) {
    const Ints axes = call.axes("dim", self);
    RaiseUnless(axes.empty() || self.rank() > 0, "a 0-d tensor has no axis to transform");
    return axes;
  }
  const int64_t count = call.has("s") ? std::ssize(call.dims("s")) : self.rank();
  RaiseUnless(count <= self.rank(), "s has ", count, " sizes, but the input has only ", self.rank(), " axes");
  return AxisRange(self.rank() - count, self.rank());
}

Dims SizesAlong(const Tensor& x, const Ints& axes) {
  Dims sizes;
  for (const int64_t axis : axes) sizes.push_back(x.size(axis));
  return sizes;
}

Tensor Run(Kind kind, const Tensor& x, const Transform& transform) {
  for (const Dim& size : transform.sizes) {
    RaiseUnless(Possibly(Greater(size, 0)), "invalid number of data points (", size, ")");
  }
  if (kind == Kind::kComplex) return Fourier(x, transform);
  RaiseUnless(!transform.axes.empty(), "at least one axis must be transformed");
  if (kind == Kind::kToReal) return FourierToReal(x, transform);
  RaiseUnless(x.is_plain(), "expected a real input, but got ", x.dtype());
  return FourierOfReal(x, transform);
}

Symbolic Fft(Kind kind, Direction direction) {
  return [=](Call& call) -> Value {
    const Tensor self = call.tensor("self");
    Transform transform{.axes = TransformedAxes(call, self),
                        .scaling = ScalingOf(call.string("norm", "backward"), direction),
                        .inverse = direction == Direction::kInverse};
    Dims& sizes = transform.sizes = SizesAlong(self, transform.axes);
    if (kind == Kind::kToReal && !sizes.empty()) sizes.back() = (sizes.back() - 1) * 2;
    if (call.has("n")) sizes.back() = call.dim("n");
    if (call.has("s")) {
      const Dims given = call.dims("s");
      RaiseUnless(given.size() == sizes.size(), "dim and s must have the same length");
      for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = SizeOr(call, given[i], sizes[i]);
    }
    return Run(kind, self, transform);
  };
}

// _fft_c2c, _fft_r2c and _fft_c2r.
Value DecomposedFft(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t normalization = call.integer("normalization");
  RaiseUnless(normalization >= 0 && normalization <= 2, "invalid normalization mode ", normalization);
  Transform transform{.axes = call.axes("dim", self), .scaling = static_cast<Scaling>(normalization)};
  transform.sizes = SizesAlong(self, transform.axes);
  if (call.has("last_dim_size")) {
    if (!transform.sizes.empty()) transform.sizes.back() = call.dim("last_dim_size");
    transform.inverse = true;
    return Run(Kind::kToReal, self, transform);
  }
  transform.inverse = !call.flag("forward", true);
  return Run(call.flag("onesided", false) ? Kind::kOfReal : Kind::kComplex, self, transform);
}

Symbolic Shift(Direction direction) {
  return [direction](Call& call) -> Value {
    Tensor x = call.tensor("self");
    const Dims shape = x.shape();
    for (const int64_t given : call.has("dim") ? call.integers("dim") : AxisRange(0, x.rank())) {
      const int64_t axis = ir::NormalizeAxis(given, x.rank());
      const Dim cut = direction == Direction::kForward ? CeilDiv(shape[axis], 2) : FloorDiv(shape[axis], 2);
      x = AssumeShape(Concat({Slice(x, axis, cut), Slice(x, axis, 0, cut)}, axis), shape);
    }
    return x;
  };
}

Tensor Frequencies(Call& call, const Tensor& bins) {
  const DType dtype = call.optional_dtype("dtype").value_or(DefaultDType(call));
  RaiseUnless(ir::IsFloating(dtype) || ir::IsComplex(dtype), "frequencies need a floating or complex dtype");
  const Tensor duration = call.scalar("d").ToTensor(call, kFloat64) * call.dim("n");
  return Cast(Cast(bins, kFloat64) / duration, dtype);
}

Value FftFrequencies(Call& call) {
  const Dim n = call.dim("n");
  const Tensor bins = Iota(call, n);
  return Frequencies(call, Where(bins < CeilDiv(n, 2), bins, bins - n));
}

Value RealFftFrequencies(Call& call) { return Frequencies(call, Iota(call, FloorDiv(call.dim("n"), 2) + 1)); }

}  // namespace

void Register(Registry& registry) {
  using enum Kind;
  using enum Direction;
  const auto add = [&](Keys keys, Symbolic symbolic) {
    registry.Add(keys, std::move(symbolic))
        .Promoting(Promote::kToFloat, {"self"})
        .TakingComplex()
        .WithContiguousResult(false);
  };
  add({"aten::fft_fft", "aten::fft_fft2", "aten::fft_fftn"}, Fft(kComplex, kForward));
  add({"aten::fft_ifft", "aten::fft_ifft2", "aten::fft_ifftn"}, Fft(kComplex, kInverse));
  add({"aten::fft_rfft", "aten::fft_rfft2", "aten::fft_rfftn"}, Fft(kOfReal, kForward));
  add({"aten::fft_ihfft", "aten::fft_ihfft2", "aten::fft_ihfftn"}, Fft(kOfReal, kInverse));
  add({"aten::fft_hfft", "aten::fft_hfft2", "aten::fft_hfftn"}, Fft(kToReal, kForward));
  add({"aten::fft_irfft", "aten::fft_irfft2", "aten::fft_irfftn"}, Fft(kToReal, kInverse));
  add({"aten::_fft_c2c", "aten::_fft_r2c", "aten::_fft_c2r"}, DecomposedFft);

  registry.Add("aten::fft_fftshift", Shift(kForward)).MovingData();
  registry.Add("aten::fft_ifftshift", Shift(kInverse)).MovingData();
  registry.Add("aten::fft_fftfreq", FftFrequencies);
  registry.Add("aten::fft_rfftfreq", RealFftFrequencies);
}

}  // namespace tsonnx::symbolics::fft
