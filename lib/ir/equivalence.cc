#include "lib/ir/equivalence.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::ir {
namespace {

class Matcher {
 public:
  bool Same(const Graph& a, const Graph& b) {
    return Pair(a.inputs, b.inputs) &&
           std::ranges::equal(a.nodes, b.nodes, [&](const Node* x, const Node* y) { return Same(*x, *y); }) &&
           Same(a.outputs, b.outputs);
  }

 private:
  bool Same(const Node& a, const Node& b) {
    return a.op == b.op && Same(a.inputs, b.inputs) &&
           std::ranges::equal(a.attributes, b.attributes, [&](const auto& x, const auto& y) { return Same(x, y); }) &&
           std::ranges::equal(a.subgraphs, b.subgraphs, [&](const Graph* x, const Graph* y) { return Same(*x, *y); }) &&
           Pair(a.outputs, b.outputs);
  }

  bool Same(const Attribute& a, const Attribute& b) {
    if (a.name != b.name || a.payload.index() != b.payload.index()) return false;
    return std::visit(
        [&]<typename T>(const T& value) {
          const T& other = std::get<T>(b.payload);
          if constexpr (std::same_as<T, Type>) {
            return value.ToString() == other.ToString();
          } else {
            return value == other;
          }
        },
        a.payload);
  }

  bool Same(const ValueList& a, const ValueList& b) {
    return std::ranges::equal(a, b, [&](const Value* x, const Value* y) {
      if (x == nullptr || y == nullptr) return x == y;
      if (x->constant || y->constant) return x->constant == y->constant;
      const auto twin = twins_.find(x);
      return x == y || (twin != twins_.end() && twin->second == y);
    });
  }

  bool Pair(const ValueList& a, const ValueList& b) {
    return std::ranges::equal(a, b, [&](const Value* x, const Value* y) {
      twins_[x] = y;
      return x->name == y->name && x->type.dtype == y->type.dtype;
    });
  }

  absl::flat_hash_map<const Value*, const Value*> twins_;
};

}  // namespace

bool Equivalent(const Graph& a, const Graph& b) { return Matcher().Same(a, b); }

}  // namespace tsonnx::ir
