#include "passes/dead_code.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "passes/control_flow.h"

namespace tsonnx::passes {
namespace {

bool IsControlFlow(const ir::Node& node) {
  using namespace std::string_view_literals;
  return node.op == "If"sv || node.op == "Loop"sv;
}

// Follows values back from the outputs, through the edges of If and Loop, touching each once.
class Liveness {
 public:
  explicit Liveness(const ir::Model& model) : live_(model.last_serial() + 1) {
    for (const ir::Value* output : model.main.outputs) Need(output);
    while (!pending_.empty()) {
      const ir::Value* value = pending_.back();
      pending_.pop_back();
      Follow(*value);
    }
  }

  bool operator()(const ir::Value* value) const { return live_[value->serial]; }

 private:
  // An edge of an If or Loop, by the position of the node's output at its end.
  struct Edge {
    const ir::Node* node;
    size_t position;
  };

  void IndexEdges(const ir::Node& node) {
    for (size_t i = 0; i < node.outputs.size(); ++i) edges_[node.outputs[i]] = {&node, i};
    if (node.op == "If") return;
    for (size_t i = 0; i < CarriedCount(node); ++i) edges_[Body(node).inputs[kLoopInputs + i]] = {&node, i};
  }

  void Need(const ir::Value* value) {
    if (value == nullptr || live_[value->serial]) return;
    live_[value->serial] = true;
    pending_.push_back(value);
  }

  // A body is only ever reached through an output of its Loop, so its inputs are indexed by then.
  void Follow(const ir::Value& value) {
    const ir::Node* producer = value.producer;
    if (producer == nullptr || IsControlFlow(*producer)) {
      if (producer != nullptr && !edges_.contains(&value)) IndexEdges(*producer);
      if (const auto edge = edges_.find(&value); edge != edges_.end()) Follow(edge->second);
      return;
    }
    for (const ir::Value* input : producer->inputs) Need(input);
    for (const ir::Graph* graph : producer->subgraphs()) {
      for (const ir::Value* output : graph->outputs) Need(output);
    }
  }

  void Follow(Edge edge) {
    const auto [node, position] = edge;
    Need(node->outputs[position]);
    Need(node->input(0));
    if (node->op == "If") {
      for (const bool condition : {true, false}) Need(Branch(*node, condition).outputs[position]);
      return;
    }
    Need(node->input(1));
    Need(Body(*node).outputs.front());
    Need(Body(*node).outputs[kLoopOutputs + position]);
    if (position < CarriedCount(*node)) Need(node->inputs[kLoopInputs + position]);
  }

  std::vector<bool> live_;  // by serial
  std::vector<const ir::Value*> pending_;
  absl::flat_hash_map<const ir::Value*, Edge> edges_;
};

// Drops values[first + i] for each i that is not kept.
void Filter(std::vector<ir::Value*>& values, size_t first, const std::vector<bool>& kept) {
  if (values.size() <= first) return;
  size_t end = first;
  for (size_t i = first; i < values.size(); ++i) {
    if (kept[i - first]) values[end++] = values[i];
  }
  values.resize(end);
}

void PruneEdges(ir::Node& node, const Liveness& is_live) {
  std::vector<bool> kept;
  for (const ir::Value* output : node.outputs) kept.push_back(is_live(output));
  Filter(node.outputs, 0, kept);
  if (node.op == "If") {
    for (const bool condition : {true, false}) Filter(Branch(node, condition).outputs, 0, kept);
    return;
  }
  Filter(node.inputs, kLoopInputs, kept);
  Filter(Body(node).inputs, kLoopInputs, kept);
  Filter(Body(node).outputs, kLoopOutputs, kept);
}

void Prune(ir::Graph& graph, const Liveness& is_live) {
  std::erase_if(graph.nodes,
                [&](const ir::Node* node) { return std::ranges::none_of(node->outputs, std::cref(is_live)); });
  for (ir::Node* node : graph.nodes) {
    if (IsControlFlow(*node)) PruneEdges(*node, is_live);
    for (ir::Graph* subgraph : node->subgraphs()) Prune(*subgraph, is_live);
  }
}

}  // namespace

void EliminateDeadCode(ir::Model& model) { Prune(model.main, Liveness(model)); }

}  // namespace tsonnx::passes
