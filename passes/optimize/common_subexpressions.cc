// y = f(x); z = f(x); g(y, z)  =>  y = f(x); g(y, y)

#include "passes/optimize/common_subexpressions.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "lib/ir/value_map.h"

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

// What a node computes.
struct Computation {
  static bool Has(const ir::Node& node) {
    return !node.inputs.empty() && node.op != "Identity" && !absl::StrContains(node.op, "::") &&
           node.subgraphs.empty() && !ir::IsRandom(node);
  }

  static size_t Hash(const ir::Node& node) {
    size_t hash = absl::HashOf(node.op, node.inputs);
    for (const ir::Attribute& attribute : node.attributes) {
      hash = absl::HashOf(hash, std::visit(HashPayload{}, attribute.payload));
    }
    return hash;
  }

  static bool Same(const ir::Node& a, const ir::Node& b) {
    const auto same = [](const ir::Attribute& x, const ir::Attribute& y) {
      return x.name == y.name && std::visit(SamePayload{}, x.payload, y.payload);
    };
    return a.op == b.op && a.inputs == b.inputs && a.outputs.size() == b.outputs.size() &&
           std::ranges::equal(a.attributes, b.attributes, same);
  }
};

// The elements of a node's one output, where they are known as expressions.
struct Contents {
  static bool Has(const ir::Node& node) {
    const ir::Value& value = *node.output();
    return node.outputs.size() == 1 && value.contents && value.type.shape &&
           std::ranges::none_of(*value.contents, &ir::Dim::is_unknown);
  }

  static size_t Hash(const ir::Node& node) { return absl::HashOf(node.output()->contents); }

  static bool Same(const ir::Node& a, const ir::Node& b) {
    const ir::Value& x = *a.output();
    const ir::Value& y = *b.output();
    return x.type.dtype == y.type.dtype && x.type.declared_rank() == y.type.declared_rank() && x.contents == y.contents;
  }
};

// The nodes in sight, by one of the traits above.
template <typename Trait>
class Table {
 public:
  // It carries its hash, so that a table which grows or forgets reads no node again.
  struct Key {
    const ir::Node* node;
    size_t hash;

    bool operator==(const Key& other) const {
      return node == other.node || (hash == other.hash && Trait::Same(*node, *other.node));
    }
    template <typename H>
    friend H AbslHashValue(H state, const Key& key) {
      return H::combine(std::move(state), key.hash);
    }
  };

  static std::optional<Key> KeyOf(const ir::Node& node) {
    return Trait::Has(node) ? std::optional(Key{&node, Trait::Hash(node)}) : std::nullopt;
  }

  const ir::Node* Find(const std::optional<Key>& key) const {
    const auto found = key ? keys_.find(*key) : keys_.end();
    return found == keys_.end() ? nullptr : found->node;
  }

  void Add(const std::optional<Key>& key) {
    if (key && keys_.insert(*key).second) in_order_.push_back(*key);
  }

  size_t size() const { return in_order_.size(); }
  void KeepFirst(size_t count) {
    for (; size() > count; in_order_.pop_back()) keys_.erase(in_order_.back());
  }

 private:
  absl::flat_hash_set<Key> keys_;
  std::vector<Key> in_order_;
};

class Elimination {
 public:
  explicit Elimination(const ir::Model& model) : replaced_(model) {}

  void Run(ir::Graph& graph) {
    ir::EraseIf(graph.nodes, [&](ir::Node* node) {
      Redirect(node->inputs);
      for (ir::Graph* subgraph : node->subgraphs) RunAndForget(*subgraph);
      const ir::Node* earlier = FindOrAdd(*node);
      if (earlier == nullptr) return false;
      for (size_t i = 0; i < node->outputs.size(); ++i) replaced_[node->outputs[i]] = earlier->outputs[i];
      return true;
    });
    Redirect(graph.outputs);
  }

 private:
  void RunAndForget(ir::Graph& subgraph) {
    const size_t computations = computations_.size();
    const size_t contents = contents_.size();
    Run(subgraph);
    computations_.KeepFirst(computations);
    contents_.KeepFirst(contents);
  }

  const ir::Node* FindOrAdd(const ir::Node& node) {
    const auto contents = Table<Contents>::KeyOf(node);
    if (const ir::Node* earlier = contents_.Find(contents)) return earlier;
    const auto computation = Table<Computation>::KeyOf(node);
    if (const ir::Node* earlier = computations_.Find(computation)) {
      // Those who use this node may rely on a rank that was stated for it alone.
      if (earlier->output()->type.shape || !node.output()->type.shape) return earlier;
    }
    computations_.Add(computation);
    contents_.Add(contents);
    return nullptr;
  }

  void Redirect(ir::ValueList& values) {
    for (ir::Value*& value : values) {
      if (value == nullptr) continue;
      ir::Value*& replacement = replaced_[value];
      if (replacement == nullptr && value->constant && value->name.empty()) {
        replacement = constants_.try_emplace(*value->constant, value).first->second;
      }
      if (replacement != nullptr) value = replacement;
    }
  }

  ir::ValueMap<ir::Value*> replaced_;
  absl::flat_hash_map<ir::TensorData, ir::Value*> constants_;
  Table<Computation> computations_;
  Table<Contents> contents_;
};

}  // namespace

void EliminateCommonSubexpressions(ir::Model& model) { Elimination(model).Run(model.main); }

}  // namespace tsonnx::passes
