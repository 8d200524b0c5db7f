#include "lib/verify/tolerance.h"

#include <ATen/ATen.h>

#include <numeric>

#include "lib/aten/aten_bridge.h"

namespace tsonnx::verify {
namespace {

using ir::DType;

constexpr double kLargestMask = -9000;
constexpr int64_t kSmallestSlice = 4;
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
Precision PrecisionOf(const at::Tensor& tensor, const Numerics& numerics) {
  const Precision own = PrecisionOf(aten::FromAten(tensor.scalar_type()));
  const Precision other = numerics.is_quantized ? kQuantized : PrecisionOf(numerics.coarsest);
  return own.nudge > other.nudge ? own : other;
}

at::Tensor Nudged(const at::Tensor& tensor, const Numerics& numerics, double units) {
  if (!tensor.is_floating_point()) return tensor;
  const at::Tensor moved = tensor.to(at::kDouble) * (1 + units * PrecisionOf(tensor, numerics).nudge);
  return at::where(tensor.eq(tensor.floor()), tensor, moved.to(tensor.scalar_type()));
}

// The magnitudes that count, and NaN for the others. A very negative value that both sides have is a mask.
at::Tensor Magnitudes(const at::Tensor& expected, const at::Tensor& actual) {
  const at::Tensor want = expected.to(at::kDouble);
  const at::Tensor is_mask = want.le(kLargestMask) & want.isclose(actual.to(at::kDouble), /*rtol=*/1e-6);
  return want.abs().masked_fill(is_mask | ~want.isfinite(), NAN);
}

// For each element, the least scale of any slice through it: boxes and their scores may be columns of one output.
at::Tensor ScalesOf(const at::Tensor& expected, const at::Tensor& actual, double least_share) {
  const double whole = ScaleOf(expected, actual);
  const at::Tensor squares = (Magnitudes(expected, actual) / whole).square();
  at::Tensor shares = at::ones_like(squares);
  for (int64_t axis = 0; axis < squares.dim() && whole > 0; ++axis) {
    if (squares.numel() < kSmallestSlice * squares.size(axis) || squares.dim() == 1) continue;
    std::vector<int64_t> others(squares.dim());
    std::iota(others.begin(), others.end(), 0);
    others.erase(others.begin() + axis);
    shares = at::fmin(shares, squares.nanmean(others, /*keepdim=*/true).sqrt());
  }
  return whole * shares.clamp_min(least_share);
}

}  // namespace

double ScaleOf(const at::Tensor& expected, const at::Tensor& actual) {
  const at::Tensor values = Magnitudes(expected, actual);
  const double largest = values.numel() > 0 ? values.nan_to_num().max().item<double>() : 0;
  return largest > 0 ? largest * (values / largest).square().nanmean().sqrt().item<double>() : 0;
}

program::Tolerance ToleranceFor(const at::Tensor& expected, const at::Tensor& actual, const Numerics& numerics,
                                const VerifyOptions& options) {
  if (!expected.is_floating_point() || !program::HaveOneType(expected, actual) || expected.equal(actual)) return {};
  if (HasUserTolerance(options)) {
    const double slack = at::isReducedFloatingType(expected.scalar_type()) ? 10 : 1;
    return {slack * options.rtol.value_or(1e-3), slack * options.atol.value_or(1e-4)};
  }
  if (numerics.step > 0) return {.absolute = (kQuantizationSteps + 0.5) * numerics.step};
  const Precision precision = PrecisionOf(expected, numerics);
  // Below these the dtype has few digits, or a runtime may flush to zero.
  const double tiny = expected.scalar_type() == at::kHalf ? 0x1p-23 : 0x1p-126;
  const bool is_coarse = precision.of_scale > 1e-3;
  return {precision.of_value, tiny, precision.of_scale * ScalesOf(expected, actual, is_coarse ? 0.25 : 0.01)};
}

std::vector<program::Feeds> Nudged(const program::Feeds& feeds, const Numerics& numerics) {
  std::vector<program::Feeds> copies;
  for (const double units : {1, -1, 2, -2}) {
    for (auto& [name, value] : copies.emplace_back(feeds)) {
      if (value.isTensor()) {
        value = Nudged(value.toTensor(), numerics, units);
      } else if (value.isTensorList()) {
        std::vector<at::Tensor> items = value.toTensorVector();
        for (at::Tensor& item : items) item = Nudged(item, numerics, units);
        value = items;
      }
    }
  }
  return copies;
}

// In float32 and float64, the kernels' own approximations weigh more than the rounding of an input.
double AllowanceFor(double noise, const Numerics& numerics) {
  return noise * (numerics.is_quantized || ir::IsHalf(numerics.coarsest) ? 2 : 8);
}

}  // namespace tsonnx::verify
