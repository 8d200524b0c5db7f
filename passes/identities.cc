#include "passes/identities.h"

#include "absl/container/flat_hash_map.h"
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
  absl::flat_hash_map<const ir::Node*, const ir::Graph*> homes;
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    homes[&node] = &builder.graph();
    if (node.op != "Identity") return std::nullopt;
    ir::Value* input = node.input(0);
    const ir::Type& stated = node.output()->type;
    if (!stated.is_tensor() || !stated.shape || HaveSameShape(input, node.output())) return node.inputs;
    if (homes[input->producer] != &builder.graph()) return std::nullopt;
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
