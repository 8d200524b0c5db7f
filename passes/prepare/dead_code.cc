// unused = f(x); return g(x)  =>  return g(x)

#include "passes/prepare/dead_code.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "passes/common/control_flow.h"

namespace tsonnx::passes {
namespace {

// Which values the outputs need. One sweep in order notes what each value needs, as serials, and the search runs on
// that small table: following the pointers themselves would wait for memory at every step.
class Liveness {
 public:
  explicit Liveness(const ir::Model& model) : entries_(model.last_serial() + 1) {
    Survey(model.main);
    std::vector<int64_t> pending;
    for (const ir::Value* output : model.main.outputs) pending.push_back(output->serial);
    while (!pending.empty()) {
      Entry& entry = entries_[pending.back()];
      pending.pop_back();
      if (std::exchange(entry.live, true)) continue;
      pending.insert(pending.end(), needs_.begin() + entry.begin, needs_.begin() + entry.end);
    }
  }

  bool operator()(const ir::Value* value) const { return entries_[value->serial].live; }
  bool FindsDeadResult() const {
    return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.is_result && !entry.live; });
  }

 private:
  struct Entry {
    uint32_t begin = 0;  // of its part of needs_
    uint32_t end = 0;
    bool is_result = false;
    bool live = false;
  };

  void Survey(const ir::Graph& graph) {
    for (const ir::Node* node : graph.nodes) {
      for (const ir::Graph* subgraph : node->subgraphs) Survey(*subgraph);
      for (size_t i = 0; i < node->outputs.size(); ++i) NoteResult(*node, i);
    }
  }

  // Each edge of an If or Loop lives or dies by itself.
  void NoteResult(const ir::Node& node, size_t position) {
    const ir::Value* result = node.outputs[position];
    entries_[result->serial].is_result = true;
    if (node.subgraphs.empty()) return Note(result, node.inputs);
    if (node.op == "If") {
      return Note(result, {node.input(0), Branch(node, true).outputs[position], Branch(node, false).outputs[position]});
    }
    const ir::Graph& body = Body(node);
    const bool is_carried = position < CarriedCount(node);
    Note(result, {node.input(0), node.input(1), body.outputs.front(), body.outputs[kLoopOutputs + position],
                  is_carried ? node.inputs[kLoopInputs + position] : nullptr});
    if (is_carried) Note(body.inputs[kLoopInputs + position], {result});
  }

  void Note(const ir::Value* value, absl::Span<const ir::Value* const> needs) {
    Entry& entry = entries_[value->serial];
    entry.begin = needs_.size();
    for (const ir::Value* need : needs) {
      if (need != nullptr) needs_.push_back(need->serial);
    }
    entry.end = needs_.size();
  }

  std::vector<Entry> entries_;  // by serial
  std::vector<int64_t> needs_;
};

// Drops values[first + i] for each i that is not kept.
void Filter(ir::ValueList& values, size_t first, const std::vector<bool>& kept) {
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
  ir::EraseIf(graph.nodes, [&](ir::Node* node) {
    if (std::ranges::none_of(node->outputs, std::cref(is_live))) return true;
    if (!node->subgraphs.empty() && !std::ranges::all_of(node->outputs, std::cref(is_live))) PruneEdges(*node, is_live);
    for (ir::Graph* subgraph : node->subgraphs) Prune(*subgraph, is_live);
    return false;
  });
}

}  // namespace

void EliminateDeadCode(ir::Model& model) {
  const Liveness is_live(model);
  if (is_live.FindsDeadResult()) Prune(model.main, is_live);
}

}  // namespace tsonnx::passes
