#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "lib/lowering/packed_layer.h"
#include "symbolics/common/convolve.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/quantization.h"

// Linear layers, convolutions and embeddings with packed weights.

namespace tsonnx::symbolics::quantized_layers {
namespace {

// A bias on the grid of the layer's int32 sums, which is what runtimes fuse into an integer kernel. Gives nothing where
// that grid is too fine to reach the bias, or coarser than the result's.
std::optional<Tensor> BiasOnGrid(const Tensor& bias, const Tensor& grid, const Tensor& result_scale) {
  const ir::TensorData* values = bias.constant();
  const ir::TensorData* steps = grid.constant();
  if (values == nullptr || steps == nullptr || result_scale.constant() == nullptr) return std::nullopt;
  if (steps->numel() != 1 && steps->numel() != values->numel()) return std::nullopt;
  std::vector<double> integers;
  for (int64_t i = 0; i < values->numel(); ++i) {
    const double step = steps->DoubleAt(i % steps->numel());
    integers.push_back(std::nearbyint(values->DoubleAt(i) / step));
    const bool fits = std::abs(integers.back()) < ir::Highest(kInt32) / 2;  // leaves room for the sums
    if (!fits || step > result_scale.constant()->DoubleAt(0)) return std::nullopt;
  }
  return Emit("DequantizeLinear", {RealsTensor(bias.context(), integers, kInt32), grid},
              grid.rank() == 1 ? ir::Attributes{{"axis", 0}} : ir::Attributes{});
}

// The scale of the sums, computed here because the builder folds only small tensors.
Tensor GridOfSums(const Tensor& x, const Tensor& weight) {
  const Tensor& input_scale = PerTensorQuantizationOf(x).scale;
  const Tensor& weight_scale = weight.quantization()->scale;
  if (input_scale.constant() == nullptr || weight_scale.constant() == nullptr) return input_scale * weight_scale;
  std::vector<double> steps = weight_scale.constant()->ToDoubles();
  for (double& step : steps) step *= input_scale.constant()->DoubleAt(0);
  return Constant(x.context(), ir::TensorData::FromDoubles(kFloat32, weight_scale.constant()->shape(), steps));
}

using FloatLayer = std::function<Tensor(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias)>;

// A layer between DequantizeLinear nodes. Its result is float, and has channels on axis 1.
Tensor OnDequantized(const Tensor& x, const PackedLayer& layer, const Quantization& result, const FloatLayer& apply) {
  RaiseUnless(layer.weight.quantization() != nullptr, "the packed weight is not quantized");
  const std::optional<Tensor> bias =
      layer.bias ? BiasOnGrid(*layer.bias, GridOfSums(x, layer.weight), result.scale) : std::nullopt;
  const Tensor y = apply(Dequantize(x), Dequantize(layer.weight), bias);
  return layer.bias && !bias ? y + AlongChannels(*layer.bias, 1, y.rank()) : y;
}

// Only a Gemm is fused together with its bias, so other ranks are flattened while they are integers.
Value QuantizedLinear(Call& call) {
  const Tensor x = call.tensor("X");
  RaiseUnless(x.rank() >= 1, "the input must have an axis of features");
  const Quantization result = OutputQuantization(call, x);
  const PackedLayer layer = PackedLayer::From(call.value("W_prepack"));
  Dims shape = x.shape();
  shape.pop_back();
  const Tensor rows = Tensor::Quantized(Reshape(x.stored(), {ir::Product(shape), x.size(-1)}), *x.quantization());
  Tensor y = OnDequantized(rows, layer, result, Linear);
  if (call.has("negative_slope")) y = Emit("LeakyRelu", {y}, {{"alpha", call.real("negative_slope")}});
  if (call.schema().name == "quantized::linear_tanh") y = Tanh(y);
  shape.push_back(y.size(1));
  return Tensor::Quantized(Reshape(QuantizeResult(call, y, result).stored(), shape), result);
}

Value LinearOfFloats(Call& call) {
  const Tensor x = call.tensor("X");
  const PackedLayer layer = PackedLayer::From(call.value("W_prepack"));
  const bool reduce_range = call.flag("reduce_range", false) && layer.heeds_reduce_range;
  const Tensor y = layer.weight.is_plain() ? Linear(x, Cast(layer.weight, kFloat32), layer.bias)
                                           : DynamicLinear(x, layer.weight, layer.bias, reduce_range);
  return absl::StrContains(call.schema().name, "_relu") ? Relu(y) : y;
}

// The same elements and quantization under another shape; the channels are on axis 0 or 1.
Tensor Reshaped(const Tensor& weight, const Dims& shape) {
  return Tensor::Quantized(Reshape(weight.stored(), shape), *weight.quantization());
}

bool IsOneDimensional(Call& call) { return absl::StrContains(call.schema().name, "1d"); }

// Without the extra axis under which a 1-d convolution is packed.
PackedLayer ConvolutionOf(Call& call, const Value& packed) {
  PackedLayer layer = PackedLayer::From(packed);
  if (!IsOneDimensional(call)) return layer;
  const Tensor& weight = layer.weight;
  layer.weight = Reshaped(weight, {weight.size(0), weight.size(1), weight.size(3)});
  for (Ints* setting : {&layer.stride, &layer.padding, &layer.output_padding, &layer.dilation}) {
    if (!setting->empty()) setting->erase(setting->begin());
  }
  return layer;
}

FloatLayer Convolving(const PackedLayer& layer) {
  const Convolution settings{layer.stride, layer.padding,    layer.dilation,
                             layer.groups, layer.transposed, layer.output_padding};
  return [settings](const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
    RaiseUnless(x.rank() == weight.rank(), "the input must have ", weight.rank(), " axes, not ", x.rank());
    return Convolve(x, weight, bias, settings);
  };
}

Value QuantizedConvolution(Call& call) {
  call.ignore({"stride", "padding", "dilation", "groups"});  // an old overload repeats what is packed
  const Tensor x = call.tensor("qx");
  const Quantization result = OutputQuantization(call, x);
  const PackedLayer layer = ConvolutionOf(call, call.value(call.has("weight") ? "weight" : "packed_weight"));
  Tensor y = OnDequantized(x, layer, result, Convolving(layer));
  if (call.has("qaccum")) y = y + Dequantize(call.tensor("qaccum"));
  return QuantizeResult(call, y, result);
}

// PyTorch quantizes the result as it did the input.
Value ConvolutionOfFloats(Call& call) {
  const Tensor x = call.tensor("qx");
  const PackedLayer layer = ConvolutionOf(call, call.value("packed_weight"));
  const Quantization chosen = DynamicQuantization(x, kUInt8, call.flag("reduce_range") && layer.heeds_reduce_range);
  return Dequantize(Quantize(OnDequantized(Quantize(x, chosen), layer, chosen, Convolving(layer)), chosen));
}

Value PackLinear(Call& call) {
  const Tensor weight = call.tensor("W");
  const Tensor stored = weight.is_plain()
                            ? Cast(Minimum(Maximum(weight, ir::Lowest(kFloat16)), ir::Highest(kFloat16)), kFloat16)
                            : weight;
  return PackedLayer{.weight = stored, .bias = call.optional_tensor("B")}.ToValue();
}

Value PackConvolution(Call& call) {
  const Tensor weight = call.tensor("weight");
  RaiseUnless(weight.quantization() != nullptr, "the weight is not quantized");
  const size_t spatial = IsOneDimensional(call) ? 2 : weight.rank() - 2;
  const auto setting = [&](std::string_view name, int64_t neutral) {
    Ints values = call.has(name) ? call.integers(name) : Ints{};
    if (values.size() < spatial) values.insert(values.begin(), spatial - values.size(), neutral);
    return values;
  };
  return PackedLayer{
      .weight = weight.rank() == 3 ? Reshaped(weight, {weight.size(0), weight.size(1), 1, weight.size(2)}) : weight,
      .bias = call.optional_tensor("bias"),
      .stride = setting("stride", 1),
      .padding = setting("padding", 0),
      .output_padding = setting("output_padding", 0),
      .dilation = setting("dilation", 1),
      .groups = call.integer("groups"),
      .transposed = call.has("output_padding")}
      .ToValue();
}

Value Unpack(Call& call) {
  const PackedLayer layer = ConvolutionOf(call, call.value(0));
  return Tuple{{layer.weight.is_plain() ? Cast(layer.weight, kFloat32) : layer.weight,
                layer.bias ? Value(*layer.bias) : Value(None{})}};
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, Symbolic symbolic) {
    registry.Add(keys, std::move(symbolic)).TakingQuantized().WithContiguousResult(false);
  };
  add({"quantized::linear", "quantized::linear_relu", "quantized::linear_leaky_relu", "quantized::linear_tanh"},
      QuantizedLinear);
  add({"quantized::linear_dynamic", "quantized::linear_relu_dynamic", "quantized::linear_dynamic_fp16",
       "quantized::linear_relu_dynamic_fp16"},
      LinearOfFloats);
  add({"quantized::conv1d", "quantized::conv1d_relu", "quantized::conv2d", "quantized::conv2d.new",
       "quantized::conv2d_relu", "quantized::conv2d_relu.new", "quantized::conv2d_add", "quantized::conv2d_add_relu",
       "quantized::conv3d", "quantized::conv3d.new", "quantized::conv3d_relu", "quantized::conv3d_relu.new",
       "quantized::conv_transpose1d", "quantized::conv_transpose2d", "quantized::conv_transpose3d"},
      QuantizedConvolution);
  add({"quantized::conv1d_dynamic", "quantized::conv2d_dynamic", "quantized::conv3d_dynamic",
       "quantized::conv_transpose1d_dynamic", "quantized::conv_transpose2d_dynamic",
       "quantized::conv_transpose3d_dynamic"},
      ConvolutionOfFloats);

  add({"quantized::linear_prepack", "quantized::linear_prepack_fp16"}, PackLinear);
  add({"quantized::conv1d_prepack", "quantized::conv2d_prepack", "quantized::conv3d_prepack",
       "quantized::conv_transpose1d_prepack", "quantized::conv_transpose2d_prepack",
       "quantized::conv_transpose3d_prepack"},
      PackConvolution);
  add({"quantized::embedding_bag_prepack"},
      [](Call& call) { return PackedLayer{.weight = call.tensor("weight")}.ToValue(); });
  add({"quantized::linear_unpack", "quantized::linear_unpack_fp16", "quantized::conv1d_unpack",
       "quantized::conv2d_unpack", "quantized::conv3d_unpack", "quantized::conv_transpose1d_unpack",
       "quantized::conv_transpose2d_unpack", "quantized::conv_transpose3d_unpack"},
      Unpack);
}

}  // namespace tsonnx::symbolics::quantized_layers
