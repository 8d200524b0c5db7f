#include "passes/workarounds/non_finite.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "passes/common/patterns.h"
#include "passes/common/weights.h"

namespace tsonnx::passes {
namespace {

bool IsFinite(const ir::TensorData& data) {
  return !ir::IsFloating(data.dtype()) || std::isfinite(LargestMagnitude(data));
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

}  // namespace

ValueSet MayBeNonFinite(const ir::Model& model, bool (*in_question)(const ir::Node&), LearnedLayers layers) {
  const auto hands_on = [&](const ir::Node& node, size_t input) {
    if (!IsLearnedLayer(node)) return ReachesUnmixed(node, input);
    const bool is_data = ir::IsFloating(node.inputs[input]->type.dtype) && WeightBehind(node.inputs[input]) == nullptr;
    return is_data && (layers == LearnedLayers::kPropagate || IsRecurrent(node));
  };
  const Flow flow(model, hands_on);
  const auto is_asked = [&](const ir::Node& node, size_t input) { return in_question(node) && hands_on(node, input); };
  std::vector<const ir::Value*> sources(model.main.inputs.begin(), model.main.inputs.end());
  for (const ir::Value* value : flow.Upstream(InputsWhere(model, is_asked))) {
    if (value->constant ? !IsFinite(*value->constant) : value->producer != nullptr && !KeepsFinite(*value->producer)) {
      sources.push_back(value);
    }
  }
  return flow.Downstream(std::move(sources));
}

}  // namespace tsonnx::passes
