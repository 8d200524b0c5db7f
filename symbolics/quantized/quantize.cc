#include <algorithm>
#include <optional>

#include "symbolics/common/prelude.h"
#include "symbolics/common/quantization.h"

// Conversions between float and quantized tensors, and what can be asked of the latter.

namespace tsonnx::symbolics::quantize {
namespace {

DType QuantizedDType(Call& call) {
  const DType dtype = call.dtype("dtype");
  RaiseUnless(ir::IsQuantized(dtype), "expected a quantized dtype, not ", dtype);
  return dtype;
}

// A floating zero point stays so.
Quantization PerChannel(Call& call, const Tensor& x, const Tensor& scales, const Tensor& zero_points, DType dtype) {
  const int64_t axis = call.axis("axis", x);
  RaiseUnless(scales.rank() == 1 && zero_points.rank() == 1 && Possibly(Equal(scales.size(0), x.size(axis))),
              "there must be one scale and one zero point for each channel");
  const bool fractional = ir::IsFloating(zero_points.dtype());
  Require(!fractional || ir::StoredAs(dtype) == kUInt8, "floating zero points are only exported for quint8");
  return {Cast(scales, kFloat32), Cast(zero_points, fractional ? kFloat32 : ir::StoredAs(dtype)), axis};
}

Value QuantizePerTensor(Call& call) {
  return Quantize(call.tensor("self"),
                  PerTensor(call, call.scalar("scale"), call.scalar("zero_point"), QuantizedDType(call)));
}

Value QuantizeEach(Call& call) {
  Tensors tensors = call.tensors("tensors");
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Scalar scale = Scalar::Of(Select(call.tensor("scales"), 0, i));
    const Scalar zero_point = Scalar::Of(Select(call.tensor("zero_points"), 0, i));
    tensors[i] = Quantize(tensors[i], PerTensor(call, scale, zero_point, QuantizedDType(call)));
  }
  return tensors;
}

Value QuantizePerChannel(Call& call) {
  const Tensor self = call.tensor("self");
  return Quantize(self,
                  PerChannel(call, self, call.tensor("scales"), call.tensor("zero_points"), QuantizedDType(call)));
}

// QNNPACK ignores reduce_range here, but which engine will run is not part of the model.
Value QuantizeDynamically(Call& call) {
  const Tensor self = call.tensor("self");
  const bool reduce_range = call.flag("reduce_range");
  if (call.dtype("dtype") == kFloat16) return Cast(self, kFloat16);
  return Quantize(self, DynamicQuantization(self, QuantizedDType(call), reduce_range));
}

Value ChooseParameters(Call& call) {
  const Quantization chosen = DynamicQuantization(call.tensor("self"), kUInt8, call.flag("reduce_range"));
  return Tuple{{Scalar::Of(chosen.scale), Scalar::Of(chosen.zero_point)}};
}

Value MakeQuantized(Call& call) {
  const Tensor self = call.tensor("self");
  const DType dtype = self.dtype();
  RaiseUnless(dtype == kUInt8 || dtype == kInt8 || dtype == kInt32, "no quantized dtype is stored as ", dtype);
  return Tensor::Quantized(self, call.has("axis")
                                     ? PerChannel(call, self, call.tensor("scale"), call.tensor("zero_point"), dtype)
                                     : PerTensor(call, call.scalar("scale"), call.scalar("zero_point"), dtype));
}

Value DequantizeAll(Value value) {
  if (const auto* tensor = value.get_if<Tensor>()) return Dequantize(*tensor);
  Values* items = value.children();
  Require(items != nullptr, "cannot dequantize ", value.kind_name());
  for (Value& item : *items) item = DequantizeAll(item);
  return value;
}

Value IntegerRepresentation(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.quantization() != nullptr, "expected a quantized tensor, not ", self.dtype());
  return self.stored();
}

Value ScaleOf(Call& call) { return Scalar::Of(PerTensorQuantizationOf(call.tensor("self")).scale); }
Value ZeroPointOf(Call& call) { return Scalar::Of(PerTensorQuantizationOf(call.tensor("self")).zero_point); }

Quantization ChannelsOf(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.quantization() != nullptr && self.quantization()->axis, "the tensor is not quantized per channel");
  return *self.quantization();
}

Value ChannelAxis(Call& call) { return ChannelsOf(call).axis.value_or(0); }

Value ChannelScales(Call& call) {
  const Quantization channels = ChannelsOf(call);
  return ir::IsFloating(channels.zero_point.dtype()) ? channels.scale : Cast(channels.scale, kFloat64);
}

Value ChannelZeroPoints(Call& call) {
  const Tensor zero_points = ChannelsOf(call).zero_point;
  return ir::IsFloating(zero_points.dtype()) ? zero_points : Cast(zero_points, kInt64);
}

// The quantized_decomposed operators take and give plain integers, and their parameters as arguments.
Quantization DecomposedParameters(Call& call, const Tensor& input, DType dtype) {
  if (!call.has("axis")) return PerTensor(call, call.scalar("scale"), call.scalar("zero_point"), dtype);
  const Tensor scales = call.tensor("scales");
  const Tensor zero_points = call.optional_tensor("zero_points").value_or(FullLike(scales, 0));
  return PerChannel(call, input, scales, Cast(zero_points, kInt64), dtype);
}

Value QuantizeDecomposed(Call& call) {
  const Tensor input = Cast(call.tensor("input"), kFloat32);
  const DType dtype = call.dtype("dtype");
  Require(dtype == kUInt8 || dtype == kInt8 || dtype == kInt32, "quantizing to ", dtype, " is not supported");
  const Tensor integers = Quantize(input, DecomposedParameters(call, input, dtype)).stored();
  const Scalar lowest = call.scalar("quant_min");
  const Scalar highest = call.scalar("quant_max");
  if (lowest.Is(ir::Lowest(dtype)) && highest.Is(ir::Highest(dtype))) return integers;
  return Emit("Clip", {integers, ScalarLike(integers, lowest), ScalarLike(integers, highest)});
}

Value DequantizeDecomposed(Call& call) {
  call.ignore({"quant_min", "quant_max", "dtype"});  // they only describe the input
  const Tensor input = call.tensor("input");
  const DType dtype = input.dtype();
  Require(dtype == kUInt8 || dtype == kInt8 || dtype == kInt32, "dequantizing ", dtype, " is not supported");
  return Cast(Dequantize(Tensor::Quantized(input, DecomposedParameters(call, input, dtype))),
              call.optional_dtype("out_dtype").value_or(kFloat32));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::quantize_per_tensor", "aten::quantize_per_tensor.tensor_qparams"}, QuantizePerTensor);
  registry.Add("aten::quantize_per_tensor.tensors", QuantizeEach);
  registry.Add("aten::quantize_per_channel", QuantizePerChannel);
  registry.Add("aten::quantize_per_tensor_dynamic", QuantizeDynamically);
  registry.Add("aten::_choose_qparams_per_tensor", ChooseParameters);
  registry.Add({"aten::_make_per_tensor_quantized_tensor", "aten::_make_per_channel_quantized_tensor"}, MakeQuantized);
  registry
      .Add({"aten::dequantize.self", "aten::dequantize.tensor", "aten::dequantize.tensors", "aten::dequantize.list",
            "aten::dequantize.any"},
           [](Call& call) { return DequantizeAll(call.value(0)); })
      .TakingQuantized();

  registry.Add("aten::int_repr", IntegerRepresentation).TakingQuantized();
  registry.Add("aten::q_scale", ScaleOf).TakingQuantized();
  registry.Add("aten::q_zero_point", ZeroPointOf).TakingQuantized();
  registry.Add("aten::q_per_channel_axis", ChannelAxis).TakingQuantized();
  registry.Add("aten::q_per_channel_scales", ChannelScales).TakingQuantized();
  registry.Add("aten::q_per_channel_zero_points", ChannelZeroPoints).TakingQuantized();

  registry.Add({"quantized_decomposed::quantize_per_tensor", "quantized_decomposed::quantize_per_tensor.tensor",
                "quantized_decomposed::quantize_per_tensor.tensor2", "quantized_decomposed::quantize_per_channel"},
               QuantizeDecomposed);
  registry.Add({"quantized_decomposed::dequantize_per_tensor", "quantized_decomposed::dequantize_per_tensor.tensor",
                "quantized_decomposed::dequantize_per_tensor.tensor2", "quantized_decomposed::dequantize_per_channel"},
               DequantizeDecomposed);
}

}  // namespace tsonnx::symbolics::quantize
