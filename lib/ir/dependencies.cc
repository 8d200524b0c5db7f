#include "lib/ir/dependencies.h"

namespace tsonnx::ir {

absl::flat_hash_set<const Value*> Dependencies(const Graph& graph) {
  absl::flat_hash_set<const Value*> found;
  ValueList pending = graph.outputs;
  const auto visit = [&](const ValueList& values) { pending.insert(pending.end(), values.begin(), values.end()); };
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value == nullptr || !found.insert(value).second || value->producer == nullptr) continue;
    visit(value->producer->inputs);
    for (const Graph* subgraph : value->producer->subgraphs) visit(subgraph->outputs);
  }
  return found;
}

}  // namespace tsonnx::ir
