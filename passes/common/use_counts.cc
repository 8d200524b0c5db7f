#include "passes/common/use_counts.h"

namespace tsonnx::passes {

UseCounts::UseCounts(const ir::Model& model) : uses_(model) { Count(model.main, 0); }

void UseCounts::Count(const ir::Graph& graph, int loop_depth) {
  for (const ir::Node* node : graph.nodes) {
    for (const ir::Value* input : node->inputs) {
      if (input == nullptr) continue;
      Uses& uses = uses_[input];
      ++uses.count;
      if (uses.loop_depth < loop_depth && input->producer != nullptr) uses.in_inner_loop = true;
    }
    for (const ir::Graph* subgraph : node->subgraphs) Count(*subgraph, loop_depth + (node->op == "Loop" ? 1 : 0));
    if (loop_depth == 0) continue;
    for (const ir::Value* output : node->outputs) uses_[output].loop_depth = loop_depth;
  }
  for (const ir::Value* output : graph.outputs) ++uses_[output].count;
}

}  // namespace tsonnx::passes
