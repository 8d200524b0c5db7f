#include "passes/identities.h"

#include "lib/ir/value_map.h"
#include "passes/patterns.h"
#include "passes/rewrite.h"

namespace tsonnx::passes {
namespace {

// Of two true descriptions of a size, a number is the more useful, and otherwise the one that later nodes were given.
void Refine(ir::Type& type, const ir::Dims& stated) {
  if (!type.shape) type.shape = stated;
  for (size_t axis = 0; axis < stated.size(); ++axis) {
    if (!type.shape->at(axis).known()) type.shape->at(axis) = stated[axis];
  }
}

}  // namespace

void AbsorbIdentities(ir::Model& model) {
  ir::ValueMap<const ir::Graph*> homes(model);  // of what nodes compute
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    for (const ir::Value* output : node.outputs) homes[output] = &builder.graph();
    if (node.op != "Identity") return std::nullopt;
    ir::Value* input = node.input(0);
    const ir::Type& stated = node.output()->type;
    if (!stated.is_tensor() || !stated.shape || HaveSameShape(input, node.output())) return node.inputs;
    if (homes[input] != &builder.graph()) return std::nullopt;
    Refine(input->type, *stated.shape);
    return node.inputs;
  });
}

void RemoveIdentities(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& /*builder*/) {
    return node.op == "Identity" ? Replacement(node.inputs) : std::nullopt;
  });
}

}  // namespace tsonnx::passes
