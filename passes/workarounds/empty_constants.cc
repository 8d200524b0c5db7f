// a constant of shape [2, 0]  =>  ConstantOfShape([2, 0])
//
// OpenVINO reads an empty initializer as the number 0.

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

// Here the number does stand for an empty list.
bool TakesAList(const ir::Node& node, size_t input) {
  return node.op == "ConstantOfShape" || (input > 0 && IsOneOf(node, {"Expand", "Reshape", "Resize", "Tile"}));
}

void ComputeIfEmpty(ir::Value*& value, ir::Builder& builder) {
  if (value == nullptr || !value->constant || value->constant->numel() > 0) return;
  const ir::TensorData zero = ir::TensorData::FromInts(value->type.dtype, {1}, ir::Ints{0});
  value = builder.EmitTyped("ConstantOfShape", {builder.IntList(value->constant->shape())}, {{"value", zero}},
                            {value->type})[0];
}

void ComputeEmptyOutputs(ir::Graph& graph, ir::Builder& builder) {
  const ir::Builder::Inside inside(builder, graph);
  for (ir::Value*& output : graph.outputs) ComputeIfEmpty(output, builder);
}

}  // namespace

void ComputeEmptyConstants(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& builder) -> Replacement {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!TakesAList(node, i)) ComputeIfEmpty(node.inputs[i], builder);
    }
    for (ir::Graph* subgraph : node.subgraphs) ComputeEmptyOutputs(*subgraph, builder);
    return std::nullopt;
  });
  ir::Builder builder(model);
  ComputeEmptyOutputs(model.main, builder);
}

}  // namespace tsonnx::passes
