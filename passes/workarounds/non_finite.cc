#include "passes/workarounds/non_finite.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

bool IsFinite(const ir::TensorData& data) {
  if (data.dtype() == ir::DType::kFloat32) {  // quickly, since it may be a table of embeddings
    const std::span floats(reinterpret_cast<const float*>(data.bytes().data()), data.numel());
    return std::ranges::all_of(floats, [](float element) { return std::isfinite(element); });
  }
  for (int64_t i = 0, count = data.numel(); i < count; ++i) {
    if (!std::isfinite(data.DoubleAt(i))) return false;
  }
  return true;
}

// Whether finite inputs, short of the ends of their dtype, give finite results.
bool KeepsFinite(const ir::Node& node) {
  if (node.op == "Div") return ConstantScalar(node.input(1)).value_or(0) != 0;
  if (node.op == "Pow") return ConstantScalar(node.input(1)) == 2;
  if (node.op == "Cast") return node.output()->type.dtype != ir::DType::kFloat16;
  if (node.op == "ConstantOfShape") {
    const auto* fill = node.Find<ir::TensorData>("value");
    return fill == nullptr || IsFinite(*fill);
  }
  return OnlyMoves(node) || IsLearnedLayer(node) || !node.subgraphs.empty() ||
         IsOneOf(node, {"Abs",
                        "Add",
                        "AveragePool",
                        "BatchNormalization",
                        "Celu",
                        "Clip",
                        "DequantizeLinear",
                        "Elu",
                        "Erf",
                        "Gelu",
                        "HardSigmoid",
                        "HardSwish",
                        "InstanceNormalization",
                        "LRN",
                        "LayerNormalization",
                        "LeakyRelu",
                        "GlobalMaxPool",
                        "MaxPool",
                        "Max",
                        "Min",
                        "Mish",
                        "Mul",
                        "Neg",
                        "PRelu",
                        "Relu",
                        "Resize",
                        "Selu",
                        "Sigmoid",
                        "Softplus",
                        "Sub",
                        "Tanh"});
}

bool HandsOnNaN(const ir::Node& node, size_t input) {
  return ReachesUnmixed(node, input) || (IsRecurrent(node) && input == 0);
}

}  // namespace

ValueSet MayBeNonFinite(const ir::Model& model, bool (*in_question)(const ir::Node&)) {
  const Flow flow(model, HandsOnNaN);
  const auto is_asked = [&](const ir::Node& node, size_t input) { return input == 0 && in_question(node); };
  std::vector<const ir::Value*> sources(model.main.inputs.begin(), model.main.inputs.end());
  for (const ir::Value* value : flow.Upstream(InputsWhere(model, is_asked))) {
    if (value->constant ? !IsFinite(*value->constant) : value->producer != nullptr && !KeepsFinite(*value->producer)) {
      sources.push_back(value);
    }
  }
  return flow.Downstream(std::move(sources));
}

}  // namespace tsonnx::passes
