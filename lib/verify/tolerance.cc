#include "lib/verify/tolerance.h"

#include <ATen/ATen.h>

#include "lib/aten/aten_bridge.h"

namespace tsonnx::verify {
namespace {

using ir::DType;

constexpr double kMaskMagnitude = 1e4;
constexpr double kQuantizationSteps = 3;

struct Precision {
  double of_value;
  double of_scale;
  double nudge;  // relative; a few units in the last place
};
constexpr Precision kQuantized = {2e-2, 5e-2, 0x1p-9};

Precision PrecisionOf(DType dtype) {
  if (dtype == DType::kBFloat16) return {8e-2, 16e-2, 0x1p-7};
  if (dtype == DType::kFloat16) return {1e-2, 2e-2, 0x1p-10};
  return dtype == DType::kFloat32 ? Precision{1e-3, 1e-4, 0x1p-22} : Precision{1e-5, 1e-5, 0x1p-50};
}

// The coarser of the tensor's own and that of the way to it, or from it.
Precision PrecisionOf(const at::Tensor& tensor, const Grain& grain) {
  const Precision own = PrecisionOf(aten::FromAten(tensor.scalar_type()));
  const Precision other = grain.is_quantized ? kQuantized : PrecisionOf(grain.coarsest);
  return own.nudge > other.nudge ? own : other;
}

at::Tensor Nudged(const at::Tensor& tensor, const Grain& grain, double units) {
  if (!tensor.is_floating_point()) return tensor;
  const at::Tensor moved = tensor.to(at::kDouble) * (1 + units * PrecisionOf(tensor, grain).nudge);
  return at::where(tensor.eq(tensor.floor()), tensor, moved.to(tensor.scalar_type()));
}

}  // namespace

// A large value that both sides have exactly is a mask, such as -1e9, and says nothing of the others.
double ScaleOf(const at::Tensor& expected, const at::Tensor& actual) {
  const at::Tensor want = expected.to(at::kDouble);
  const at::Tensor is_mask = want.abs().ge(kMaskMagnitude) & want.eq(actual.to(at::kDouble));
  const at::Tensor values = want.masked_select(want.isfinite() & ~is_mask);
  const double largest = values.numel() > 0 ? values.abs().max().item<double>() : 0;
  return largest > 0 ? largest * (values / largest).square().mean().sqrt().item<double>() : 0;
}

program::Tolerance ToleranceFor(const at::Tensor& expected, const at::Tensor& actual, const Grain& grain,
                                const VerifyOptions& options) {
  if (!expected.is_floating_point() || !program::HaveOneType(expected, actual)) return {};
  if (HasOwnTolerance(options)) {
    const double slack = at::isReducedFloatingType(expected.scalar_type()) ? 10 : 1;
    return {slack * options.rtol.value_or(1e-3), slack * options.atol.value_or(1e-4)};
  }
  if (grain.step > 0) return {.absolute = (kQuantizationSteps + 0.5) * grain.step};
  const Precision precision = PrecisionOf(expected, grain);
  // Below these the dtype has few digits, or a runtime may flush to zero.
  const double tiny = expected.scalar_type() == at::kHalf ? 0x1p-23 : 0x1p-126;
  return {precision.of_value, tiny + precision.of_scale * ScaleOf(expected, actual)};
}

std::vector<program::Feeds> Nudged(const program::Feeds& feeds, const Grain& grain) {
  std::vector<program::Feeds> copies;
  for (const double units : {1, -1, 2, -2}) {
    for (auto& [name, value] : copies.emplace_back(feeds)) {
      if (value.isTensor()) {
        value = Nudged(value.toTensor(), grain, units);
      } else if (value.isTensorList()) {
        std::vector<at::Tensor> items = value.toTensorVector();
        for (at::Tensor& item : items) item = Nudged(item, grain, units);
        value = items;
      }
    }
  }
  return copies;
}

// In float32 and float64, the kernels' own approximations weigh more than the rounding of an input.
double AllowanceFor(double noise, const Grain& grain) {
  return noise * (grain.is_quantized || ir::IsHalf(grain.coarsest) ? 2 : 8);
}

}  // namespace tsonnx::verify
