#include "lib/torchscript/census.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/passes/inliner.h>

#include <map>
#include <set>

#include "absl/container/node_hash_map.h"
#include "lib/torchscript/operators.h"

namespace tsonnx::torchscript {
namespace {

namespace jit = torch::jit;

// Counts operators through calls, visiting each function once.
class Census {
 public:
  using Counts = std::map<std::string, uint64_t>;

  explicit Census(const lowering::Registry& registry) : registry_(registry) {}

  const Counts& Of(jit::Graph& graph) {
    const auto [entry, is_new] = by_graph_.try_emplace(&graph);
    Counts& counts = entry->second;
    if (is_new) Count(*graph.block(), counts);
    return counts;
  }

  const std::set<std::string>& unsupported() const { return unsupported_; }

 private:
  void Count(jit::Block& block, Counts& counts) {
    for (jit::Node* node : block.nodes()) {
      for (jit::Block* inner : node->blocks()) Count(*inner, counts);
      if (jit::GraphFunction* callee = jit::tryToGraphFunction(node)) {
        for (const auto& [op, count] : Of(*callee->graph())) counts[op] += count;
        continue;
      }
      const bool supported = IsSupported(*node, registry_);
      if (!supported) unsupported_.insert(node->kind().toQualString());
      if (!supported || !node->kind().is_prim() || !node->blocks().empty()) ++counts[node->kind().toQualString()];
    }
  }

  const lowering::Registry& registry_;
  absl::node_hash_map<const jit::Graph*, Counts> by_graph_;
  std::set<std::string> unsupported_;
};

}  // namespace

std::vector<program::OperatorUse> CountOperators(jit::Graph& graph, const lowering::Registry& registry) {
  Census census(registry);
  std::vector<program::OperatorUse> uses;
  for (const auto& [name, count] : census.Of(graph))
    uses.push_back({name, count, !census.unsupported().contains(name)});
  return uses;
}

}  // namespace tsonnx::torchscript
