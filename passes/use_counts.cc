#include "passes/use_counts.h"

namespace tsonnx::passes {

UseCounts::UseCounts(const ir::Model& model) : counts_(model) { Count(model.main); }

void UseCounts::Count(const ir::Graph& graph) {
  for (const ir::Node* node : graph.nodes) {
    for (const ir::Value* input : node->inputs) {
      if (input != nullptr) ++counts_[input];
    }
    for (const ir::Graph* subgraph : node->subgraphs) Count(*subgraph);
  }
  for (const ir::Value* output : graph.outputs) ++counts_[output];
}

}  // namespace tsonnx::passes
