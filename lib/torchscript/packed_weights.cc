#include "lib/torchscript/packed_weights.h"

#include <ATen/ATen.h>
#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include <string_view>
#include <typeinfo>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "lib/aten/aten_bridge.h"
#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/packed_layer.h"

namespace tsonnx::torchscript {
namespace {

using lowering::Context;
using lowering::PackedCell;
using lowering::PackedLayer;
using lowering::Tensor;

// Every engine offers the same methods on its packed classes.
c10::IValue CallMethod(const c10::IValue& object, const std::string& name) {
  return object.toObjectRef().type()->getMethod(name)({object});
}

// `engine` is how the names of its C++ classes spell it.
bool IsPackedBy(std::string_view engine, const c10::IValue& object) {
  const auto holder = object.toObjectRef().getSlot(0).toCapsule();
  const torch::CustomClassHolder& packed = *holder;
  return absl::StrContains(typeid(packed).name(), engine);
}

// "fc._packed_params._packed_params" is the layer "fc.".
std::string LayerPrefix(std::string_view name) {
  while (absl::ConsumeSuffix(&name, "_packed_params") || absl::ConsumeSuffix(&name, "_packed_weight") ||
         absl::ConsumeSuffix(&name, ".")) {
  }
  return name.empty() ? "" : absl::StrCat(name, ".");
}

Tensor Weight(Context& context, const at::Tensor& tensor, const std::string& name) {
  return {context, context.builder().Weight(aten::FromAten(tensor), name)};
}

// One element in each byte: ONNX has 4-bit integers only from opset 21.
at::Tensor Integers(const at::Tensor& weight) {
  at::Tensor bytes = weight.int_repr();
  if (weight.scalar_type() != at::kQUInt4x2) return bytes;
  const at::Tensor nibbles = at::stack({at::bitwise_and(bytes, 15), at::bitwise_right_shift(bytes, 4)}, -1);
  return nibbles.flatten().narrow(0, 0, weight.numel()).reshape(weight.sizes());
}

// Their kernels read each row's scale and offset as float16.
void RoundAsFourBitTablesDo(at::Tensor& scale, at::Tensor& zero_point) {
  constexpr double kNegligibleScale = 1e-20;
  const at::Tensor offset = (zero_point * scale).to(at::kHalf).to(at::kFloat);
  scale = scale.to(at::kHalf).to(at::kFloat).clamp_min(kNegligibleScale);
  zero_point = offset / scale;
}

Tensor QuantizedWeight(Context& context, const at::Tensor& weight, const std::string& name) {
  const at::Tensor integers = Integers(weight);
  const bool per_tensor = weight.qscheme() == at::kPerTensorAffine;
  at::Tensor scale = per_tensor ? at::scalar_tensor(weight.q_scale()) : weight.q_per_channel_scales();
  at::Tensor zero_point =
      per_tensor ? at::scalar_tensor(weight.q_zero_point(), at::kLong) : weight.q_per_channel_zero_points();
  if (!zero_point.is_floating_point()) zero_point = zero_point.to(integers.scalar_type());
  if (weight.scalar_type() == at::kQUInt4x2) RoundAsFourBitTablesDo(scale, zero_point);
  return Tensor::Quantized(Weight(context, integers, name),
                           {.scale = lowering::Constant(context, aten::FromAten(scale.to(at::kFloat))),
                            .zero_point = lowering::Constant(context, aten::FromAten(zero_point)),
                            .axis = per_tensor ? std::nullopt : std::optional(weight.q_per_channel_axis())});
}

PackedLayer UnpackLayer(Context& context, const c10::IValue& object, const std::string& prefix,
                        std::string_view suffix = "") {
  const auto parts = CallMethod(object, "unpack").toTuple();
  const at::Tensor& weight = parts->elements()[0].toTensor();
  const c10::IValue& bias = parts->elements()[1];
  const std::string name = absl::StrCat(prefix, "weight", suffix);
  PackedLayer layer{.weight = weight.is_quantized() ? QuantizedWeight(context, weight, name)
                                                    : Weight(context, weight.to(at::kHalf), name),
                    .heeds_reduce_range = !IsPackedBy("Qnnp", object)};
  if (bias.isTensor() && bias.toTensor().defined()) {
    layer.bias = Weight(context, bias.toTensor(), absl::StrCat(prefix, "bias", suffix));
  }
  return layer;
}

PackedLayer UnpackConvolution(Context& context, const c10::IValue& object, const std::string& prefix) {
  PackedLayer layer = UnpackLayer(context, object, prefix);
  layer.stride = CallMethod(object, "stride").toIntVector();
  layer.padding = CallMethod(object, "padding").toIntVector();
  layer.output_padding = CallMethod(object, "output_padding").toIntVector();
  layer.dilation = CallMethod(object, "dilation").toIntVector();
  layer.groups = CallMethod(object, "groups").toInt();
  layer.transposed = CallMethod(object, "transpose").toBool();
  if (layer.transposed && IsPackedBy("Onednn", object) && layer.weight.size(0) != layer.weight.size(1) * layer.groups) {
    lowering::Warn(context,
                   "PyTorch's oneDNN kernel misreads the weight of a quantized transposed convolution that changes the "
                   "number of channels; the file computes the layer as defined, so it may differ from PyTorch",
                   "compare with torch.backends.quantized.engine = 'fbgemm'");
  }
  return layer;
}

// A cell's state is its kind, then lists of tensors, floats, ints and packed linear layers.
PackedCell UnpackCell(Context& context, const c10::IValue& object, const std::string& prefix) {
  const std::vector<c10::IValue> state = CallMethod(object, "__getstate__").toTupleRef().elements().vec();
  const bool is_int8 = state[0].toStringRef() == "quantized_dynamic";
  const std::vector<int64_t> flags = state[3].toIntVector();
  const auto layers = state[4].toListRef();
  if (layers.size() != 2) {
    ir::RefuseWithHint("this recurrent layer is packed in the retired format of torch.jit.quantized",
                       "quantize the model with torch.ao.quantization.quantize_dynamic");
  }
  return {.input = UnpackLayer(context, layers[0], prefix, "_ih"),
          .hidden = UnpackLayer(context, layers[1], prefix, "_hh"),
          .reduce_range = is_int8 && !flags.empty() && flags.front() != 0};
}

std::optional<lowering::Value> Unpack(Context& context, const c10::IValue& object, const std::string& prefix) {
  const std::string class_name = object.toObjectRef().name();
  std::string_view kind = class_name;
  absl::ConsumePrefix(&kind, "__torch__.torch.classes.");
  if (kind == "quantized.LinearPackedParamsBase") return UnpackLayer(context, object, prefix).ToValue();
  if (kind == "quantized.Conv2dPackedParamsBase" || kind == "quantized.Conv3dPackedParamsBase") {
    return UnpackConvolution(context, object, prefix).ToValue();
  }
  if (kind == "quantized.EmbeddingPackedParamsBase") {
    const at::Tensor table = CallMethod(object, "unpack").toTensor();
    return PackedLayer{.weight = QuantizedWeight(context, table, prefix + "weight")}.ToValue();
  }
  if (kind == "rnn.CellParamsBase") return UnpackCell(context, object, prefix).ToValue();
  return std::nullopt;
}

}  // namespace

std::optional<lowering::Value> UnpackWeights(Context& context, const c10::IValue& object, const std::string& name) {
  if (!object.isObject()) return std::nullopt;
  try {
    return Unpack(context, object, LayerPrefix(name));
  } catch (const c10::Error& error) {
    ir::RefuseWithHint(absl::StrCat("PyTorch cannot unpack ", name, ": ", error.what_without_backtrace()),
                       "quantize the model with another torch.backends.quantized.engine");
  }
}

}  // namespace tsonnx::torchscript
