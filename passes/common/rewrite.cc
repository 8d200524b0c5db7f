#include "passes/common/rewrite.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::passes {
namespace {

class Sweep {
 public:
  Sweep(ir::Model& model, const Rule& rule, ir::Evaluator evaluator)
      : builder_(model, std::move(evaluator)), rule_(rule) {}

  void Run(ir::Graph& graph) {
    const ir::Builder::Inside inside(builder_, graph);
    const ir::NodeList before = graph.nodes;
    graph.nodes.resize(0);  // unlike clear(), this keeps the memory
    for (ir::Node* node : before) {
      Redirect(node->inputs);
      for (ir::Graph* subgraph : node->subgraphs) Run(*subgraph);
      const Replacement replacement = Apply(*node);
      if (!replacement) {
        graph.nodes.push_back(node);
        continue;
      }
      for (size_t i = 0; i < node->outputs.size(); ++i) replaced_[node->outputs[i]] = replacement->at(i);
    }
    Redirect(graph.outputs);
  }

  bool changed() const { return !replaced_.empty(); }

 private:
  Replacement Apply(ir::Node& node) {
    builder_.Follow(node);
    try {
      return rule_(node, builder_);
    } catch (const ir::Refusal& refusal) {
      ir::Diagnostic diagnostic = refusal.diagnostic();
      if (!diagnostic.origin) diagnostic.origin = node.origin;
      throw ir::Refusal(std::move(diagnostic));
    }
  }

  void Redirect(ir::ValueList& values) const {
    if (replaced_.empty()) return;
    for (ir::Value*& value : values) {
      if (const auto found = replaced_.find(value); found != replaced_.end()) value = found->second;
    }
  }

  ir::Builder builder_;
  const Rule& rule_;
  absl::flat_hash_map<ir::Value*, ir::Value*> replaced_;
};

}  // namespace

bool Rewrite(ir::Model& model, const Rule& rule, ir::Evaluator evaluator) {
  Sweep sweep(model, rule, std::move(evaluator));
  sweep.Run(model.main);
  return sweep.changed();
}

}  // namespace tsonnx::passes
