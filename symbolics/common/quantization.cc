#include "symbolics/common/quantization.h"

#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics {
namespace {

constexpr double kSmallestDynamicScale = 6.1e-5;
constexpr double kScaleOfZeros = 0.1;

bool IsByte(DType dtype) { return dtype == kUInt8 || dtype == kInt8; }

ir::Attributes AxisOf(const Quantization& quantization) {
  if (!quantization.axis) return {};
  return {{"axis", *quantization.axis}};
}

}  // namespace

Quantization PerTensor(Context& context, const Scalar& scale, const Scalar& zero_point, DType dtype) {
  const DType stored = ir::StoredAs(dtype);
  const double point = zero_point.known().value_or(0);
  RaiseUnless(point >= ir::Lowest(stored) && point <= ir::Highest(stored), "zero_point ", point, " is out of range");
  return {.scale = scale.ToTensor(context, kFloat32), .zero_point = zero_point.ToTensor(context, stored)};
}

const Quantization& PerTensorQuantizationOf(const Tensor& x) {
  const Quantization* quantization = x.quantization();
  RaiseUnless(quantization != nullptr, "expected a quantized tensor, not ", x.dtype());
  RaiseUnless(!quantization->axis, "expected a tensor that is quantized per tensor, not per channel");
  return *quantization;
}

Quantization OutputQuantization(Call& call, const Tensor& like) {
  const auto read = [&](std::string_view usual, std::string_view of_linear, std::string_view plain) {
    return call.scalar(call.has(usual) ? usual : call.has(of_linear) ? of_linear : plain);
  };
  return PerTensor(call, read("output_scale", "Y_scale_i", "scale"),
                   read("output_zero_point", "Y_zero_point_i", "zero_point"),
                   PerTensorQuantizationOf(like).zero_point.dtype());
}

Quantization Spanning(const Tensor& below, const Tensor& above, double lowest, double highest) {
  const Tensor step = (above + below) / (highest - lowest);
  const Tensor nonzero_step = Where(step < std::numeric_limits<float>::min(), kScaleOfZeros, step);
  // The zero point is counted from the end of the range that is nearer to 0.
  const Tensor zero_point = highest < -lowest ? highest - above / nonzero_step : lowest + below / nonzero_step;
  return {.scale = Maximum(nonzero_step, kSmallestDynamicScale), .zero_point = Round(zero_point)};
}

Quantization DynamicQuantization(const Tensor& x, DType dtype, bool reduce_range) {
  const DType stored = ir::StoredAs(dtype);
  const double divisor = reduce_range ? 2 : 1;
  const Ints axes = AxisRange(0, x.rank());
  const Quantization chosen =
      Spanning(Relu(-Reduce("ReduceMin", x, axes)), Relu(Reduce("ReduceMax", x, axes)),
               std::trunc(ir::Lowest(stored) / divisor), std::trunc(ir::Highest(stored) / divisor));
  return {.scale = chosen.scale, .zero_point = Cast(chosen.zero_point, stored)};
}

Tensor AlongChannels(const Tensor& parameter, const std::optional<int64_t>& axis, int64_t rank) {
  return axis ? Unsqueeze(parameter, AxisRange(1, rank - *axis)) : parameter;
}

Tensor Quantize(const Tensor& x, const Quantization& quantization) {
  RaiseUnless(x.dtype() == kFloat32, "only float32 can be quantized, not ", x.dtype());
  const auto& [scale, zero_point, axis] = quantization;
  if (IsByte(zero_point.dtype())) {
    return Tensor::Quantized(Emit("QuantizeLinear", {x, scale, zero_point}, AxisOf(quantization)), quantization);
  }
  const Tensor steps = Cast(x / AlongChannels(scale, axis, x.rank()), kFloat64);
  const Tensor offset = Cast(AlongChannels(zero_point, axis, x.rank()), kFloat64);
  const bool fractional = ir::IsFloating(zero_point.dtype());
  const Tensor rounded = fractional ? Round(steps + offset) : Round(steps) + offset;
  const DType stored = fractional ? kUInt8 : zero_point.dtype();
  return Tensor::Quantized(Cast(Minimum(Maximum(rounded, ir::Lowest(stored)), ir::Highest(stored)), stored),
                           quantization);
}

namespace {

// After a ReLU, in a form that runtimes fuse with the operator before it.
Tensor QuantizeRectified(const Tensor& x, const Quantization& quantization) {
  Tensor quantized = Quantize(x, quantization);
  const Tensor& zero_point = quantization.zero_point;
  if (Scalar::Of(zero_point).Is(ir::Lowest(zero_point.dtype()))) return quantized;
  return Tensor::Quantized(Emit("Clip", {quantized.stored(), zero_point}), quantization);
}

}  // namespace

Tensor QuantizeResult(Call& call, const Tensor& x, const Quantization& quantization) {
  const std::string& name = call.schema().name;
  const bool rectified = absl::EndsWith(name, "_relu") && !absl::EndsWith(name, "leaky_relu");
  return rectified ? QuantizeRectified(x, quantization) : Quantize(x, quantization);
}

Tensor Dequantize(const Tensor& x) {
  if (x.quantization() == nullptr) return Cast(x, kFloat32);
  const auto& [scale, zero_point, axis] = *x.quantization();
  if (IsByte(zero_point.dtype())) {
    return Emit("DequantizeLinear", {x.stored(), scale, zero_point}, AxisOf(*x.quantization()));
  }
  return (Cast(x.stored(), kFloat32) - Cast(AlongChannels(zero_point, axis, x.rank()), kFloat32)) *
         AlongChannels(scale, axis, x.rank());
}

Tensor DynamicLinear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias, bool reduce_range) {
  RaiseUnless(x.rank() >= 2, "the input must have at least 2 axes");
  RaiseUnless(Possibly(Equal(x.size(-1), weight.size(1))), "the input has ", x.size(-1),
              " features, but the layer takes ", weight.size(1));
  const Quantization input = DynamicQuantization(x, kUInt8, reduce_range);
  const Quantization& weights = *weight.quantization();
  // Processors without VNNI add pairs of uint8 times int8 in 16 bits, which is only enough for inputs of 7 bits.
  const auto safe = [&](const Tensor& q) { return reduce_range || q.dtype() == kUInt8 ? q : Cast(q, kUInt8) + 128; };
  const Tensor sums = Emit("MatMulInteger", {Quantize(x, input).stored(), safe(Transpose(weight.stored(), 0, 1)),
                                             input.zero_point, safe(weights.zero_point)});
  const Tensor product = Cast(sums, kFloat32) * (input.scale * weights.scale);
  return bias ? product + *bias : product;
}

}  // namespace tsonnx::symbolics
