// STFT(x, window)  =>  Conv(x, window * waves)
// DFT(x)  =>  MatMul(x, waves), or float32(DFT(float64(x)))

#include "passes/legalize/spectra.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "passes/common/rewrite.h"
#include "passes/common/site.h"

namespace tsonnx::passes {
namespace {

constexpr int kSince = 17;
constexpr double kTurn = 2 * std::numbers::pi;

std::optional<int64_t> ConstantInput(const Site& site, size_t index) {
  if (!site.has(index) || !site.input(index).value->constant) return std::nullopt;
  return site.input(index).value->constant->IntAt(0);
}

// [bins * 2, 1, length]: for each bin, the filter of its real part and that of its imaginary part.
ir::TensorData Filters(int64_t bins, int64_t length, DType dtype) {
  std::vector<double> taps;
  for (int64_t filter = 0; filter < bins * 2; ++filter) {
    for (int64_t tap = 0; tap < length; ++tap) {
      const double angle = -kTurn * static_cast<double>(filter / 2 * tap % length) / static_cast<double>(length);
      taps.push_back(filter % 2 == 0 ? std::cos(angle) : std::sin(angle));
    }
  }
  return ir::TensorData::FromDoubles(dtype, {bins * 2, 1, length}, taps);
}

Replacement StftAsConvolution(const Site& site) {
  const std::optional<int64_t> hop = ConstantInput(site, 1);
  const std::optional<int64_t> length = ConstantInput(site, 3);
  if (!hop || !length || site.RankedShape(0, kSince).back() != 1) {
    ir::RefuseWithHint("an STFT becomes a convolution only for a real signal and a constant n_fft and hop_length",
                       absl::StrCat("export with opset ", kSince, " or newer, and without stft_as_convolution"));
  }
  const Expr signal = site.input(0);
  const int64_t bins = site.node.Int("onesided", 1) != 0 ? *length / 2 + 1 : *length;
  Expr filters{&site.builder, site.builder.Constant(Filters(bins, *length, signal.dtype()))};
  if (site.has(2)) filters = filters * site.input(2);
  const auto swap_last_axes = [](Expr x) { return Op("Transpose", {x}, {{"perm", Ints{0, 2, 1}}}); };
  const Expr channels =
      Op("Conv", {swap_last_axes(signal), filters}, {{"kernel_shape", Ints{*length}}, {"strides", Ints{*hop}}});
  return With(Op("Reshape", {swap_last_axes(channels), signal.IntList({0, 0, bins, 2})}));
}

// The axis of a DFT that takes the whole of it, as the symbolics emit.
std::optional<int64_t> TransformedAxis(const Site& site) {
  const std::optional<int64_t> axis = ConstantInput(site, 2);
  if (!axis || site.has(1) || !site.input(0).shape()) return std::nullopt;
  return ir::NormalizeAxis(*axis, std::ssize(*site.input(0).shape()));
}

// The matrices are computed in the graph, since the length may be known only at run time.
Replacement DftAsMatMuls(const Site& site) {
  const std::optional<int64_t> axis = TransformedAxis(site);
  const bool inverse = site.node.Int("inverse", 0) != 0;
  const bool onesided = site.node.Int("onesided", 0) != 0;
  if (!axis || (inverse && onesided)) return std::nullopt;
  const Expr input = site.input(0);
  const int64_t last = std::ssize(*input.shape()) - 1;
  Ints order = AxisRange(0, last + 1);
  std::swap(order[*axis], order[last - 1]);
  const auto swap_axes = [&](Expr x) { return *axis == last - 1 ? x : Op("Transpose", {x}, {{"perm", order}}); };

  const Expr length = Op("Squeeze", {Size(input, *axis), input.IntList({0})});
  const auto count_to = [&](Expr end) { return Op("Range", {length.Like(0), end, length.Like(1)}); };
  const Expr samples = Op("Unsqueeze", {count_to(length), input.IntList({1})});
  const Expr steps = Op("Mod", {samples * count_to(onesided ? length / 2 + 1 : length), length});
  const Expr size = Cast(length, input.dtype());
  const Expr angles = Cast(steps, input.dtype()) * ((inverse ? kTurn : -kTurn) / size);
  const Expr cosines = Op("Cos", {angles});
  const Expr sines = Op("Sin", {angles});

  const Expr signal = swap_axes(input);
  const auto part = [&](int index) { return Op("Gather", {signal, length.Like(index)}, {{"axis", last}}); };
  Expr real = Op("MatMul", {part(0), cosines});
  Expr imag = Op("MatMul", {part(0), sines});
  if (input.shape()->back() != 1) {
    real = real - Op("MatMul", {part(1), sines});
    imag = imag + Op("MatMul", {part(1), cosines});
  }
  const Expr end = input.IntList({last});
  const Expr result = swap_axes(Concat({Op("Unsqueeze", {real, end}), Op("Unsqueeze", {imag, end})}, last));
  return With(inverse ? result / size : result);
}

Replacement WidenUnlessAccurate(const Site& site, const std::optional<int64_t>& length) {
  const DType dtype = site.input(0).dtype();
  if (dtype == DType::kFloat64 && site.TargetHas(Fault::kNarrowKernels))
    site.target.Refuse("has no Fourier transform in float64");
  if (!site.TargetHas(Fault::kInexactSpectra) || dtype == DType::kFloat64 ||
      std::has_single_bit(static_cast<uint64_t>(length.value_or(0))))
    return std::nullopt;
  std::vector<Expr> inputs = site.inputs();
  for (Expr& input : inputs) {
    if (input.value != nullptr && input.dtype() == dtype) input = Cast(input, DType::kFloat64);
  }
  return With(Cast(Op(site.node.op, inputs, site.node.attributes), dtype));
}

}  // namespace

void LegalizeSpectra(ir::Model& model, const Options& options) {
  const auto rule = [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    const Site site{node, builder, options.opset, options.target};
    if (node.op != "STFT" && node.op != "DFT") return std::nullopt;
    const bool available = !site.Lacks(node.op);
    if (node.op == "STFT") {
      const bool stays = available && !options.stft_as_convolution;
      return stays ? WidenUnlessAccurate(site, ConstantInput(site, 3)) : StftAsConvolution(site);
    }
    if (!available) return DftAsMatMuls(site);
    const std::optional<int64_t> axis = TransformedAxis(site);
    return axis ? WidenUnlessAccurate(site, site.RankedShape(0, kSince)[*axis].known()) : std::nullopt;
  };
  Rewrite(model, rule, options.evaluator);
}

}  // namespace tsonnx::passes
