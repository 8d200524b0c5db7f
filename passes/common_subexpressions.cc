#include "passes/common_subexpressions.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"

namespace tsonnx::passes {
namespace {

struct SamePayload {
  // By their bits, since 0.0 and -0.0 differ.
  bool operator()(float a, float b) const { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }
  bool operator()(const ir::Type& /*a*/, const ir::Type& /*b*/) const { return false; }

  template <typename A, typename B>
  bool operator()(const A& a, const B& b) const {
    if constexpr (std::same_as<A, B>) return a == b;
    return false;
  }
};

struct HashPayload {
  size_t operator()(const ir::Type& /*type*/) const { return 0; }
  size_t operator()(const auto& payload) const { return absl::HashOf(payload); }
};

// A node, compared by what it computes.
struct Computation {
  const ir::Node* node;

  friend bool operator==(Computation a, Computation b) {
    const auto same = [](const ir::Attribute& x, const ir::Attribute& y) {
      return x.name == y.name && std::visit(SamePayload{}, x.payload, y.payload);
    };
    return a.node->op == b.node->op && a.node->inputs == b.node->inputs &&
           a.node->outputs.size() == b.node->outputs.size() &&
           std::ranges::equal(a.node->attributes, b.node->attributes, same);
  }

  template <typename H>
  friend H AbslHashValue(H state, Computation computation) {
    for (const ir::Attribute& attribute : computation.node->attributes) {
      state = H::combine(std::move(state), std::visit(HashPayload{}, attribute.payload));
    }
    return H::combine(std::move(state), computation.node->op, computation.node->inputs);
  }
};

bool MayMerge(const ir::Node& node) {
  return !node.inputs.empty() && node.op != "Identity" && !absl::StrContains(node.op, "::") &&
         node.subgraphs().empty() && !ir::IsRandom(node);
}

using Contents = std::tuple<ir::DType, size_t, ir::Dims>;

std::optional<Contents> ContentsOf(const ir::Node& node) {
  const ir::Value& value = *node.output();
  if (node.outputs.size() != 1 || !value.contents || !value.type.shape ||
      std::ranges::any_of(*value.contents, &ir::Dim::is_unknown)) {
    return std::nullopt;
  }
  return Contents(value.type.dtype, value.type.shape->size(), *value.contents);
}

class Elimination {
 public:
  // What a subgraph computes is forgotten when it ends.
  void Run(ir::Graph& graph) {
    std::vector<Computation> own_computations;
    std::vector<Contents> own_contents;
    for (ir::Node* node : std::exchange(graph.nodes, {})) {
      Redirect(node->inputs);
      for (ir::Graph* subgraph : node->subgraphs()) Run(*subgraph);
      const std::optional<Contents> contents = ContentsOf(*node);
      if (const ir::Node* earlier = FindEarlier(*node, contents)) {
        for (size_t i = 0; i < node->outputs.size(); ++i) replaced_[node->outputs[i]] = earlier->outputs[i];
        continue;
      }
      graph.nodes.push_back(node);
      if (MayMerge(*node) && computations_.insert({node}).second) own_computations.push_back({node});
      if (contents && by_contents_.try_emplace(*contents, node).second) own_contents.push_back(*contents);
    }
    Redirect(graph.outputs);
    for (const Computation computation : own_computations) computations_.erase(computation);
    for (const Contents& contents : own_contents) by_contents_.erase(contents);
  }

 private:
  const ir::Node* FindEarlier(const ir::Node& node, const std::optional<Contents>& contents) const {
    if (contents) {
      if (const auto found = by_contents_.find(*contents); found != by_contents_.end()) return found->second;
    }
    const auto found = MayMerge(node) ? computations_.find(Computation{&node}) : computations_.end();
    if (found == computations_.end()) return nullptr;
    // Those who use this node may rely on a rank that was stated for it alone.
    const bool loses_rank = node.output()->type.shape && !found->node->output()->type.shape;
    return loses_rank ? nullptr : found->node;
  }

  void Redirect(std::vector<ir::Value*>& values) {
    for (ir::Value*& value : values) {
      if (value == nullptr) continue;
      if (const auto found = replaced_.find(value); found != replaced_.end()) {
        value = found->second;
      } else if (value->constant && value->name.empty()) {
        ir::Value* first = constants_.try_emplace(*value->constant, value).first->second;
        replaced_[value] = first;
        value = first;
      }
    }
  }

  absl::flat_hash_map<const ir::Value*, ir::Value*> replaced_;
  absl::flat_hash_map<ir::TensorData, ir::Value*> constants_;
  absl::flat_hash_set<Computation> computations_;
  absl::flat_hash_map<Contents, const ir::Node*> by_contents_;
};

}  // namespace

void EliminateCommonSubexpressions(ir::Model& model) { Elimination().Run(model.main); }

}  // namespace tsonnx::passes
