// f(Identity(x))  =>  f(x)
// return y, g(y), where y has a guessed rank  =>  return Identity(y), g(y)

#include "passes/prepare/identities.h"

#include <algorithm>

#include "lib/ir/value_map.h"
#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/common/use_counts.h"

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

void IsolateGuessedRanks(ir::Model& model) {
  const auto is_guessed = [](const ir::Value* output) { return output->type.is_tensor() && !output->type.shape; };
  if (std::ranges::none_of(model.main.outputs, is_guessed)) return;
  const UseCounts uses(model);
  ir::Builder builder(model);
  for (ir::Value*& output : model.main.outputs) {
    if (!is_guessed(output) || !uses.IsShared(output)) continue;
    if (output->producer != nullptr) builder.Follow(*output->producer);
    output = builder.EmitTyped("Identity", {output}, {}, {output->type}).front();
  }
}

}  // namespace tsonnx::passes
