// Transpose<q>(Transpose<p>(x))  =>  Transpose<p[q]>(x), or x

#include "passes/optimize/transposes.h"

#include <algorithm>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

const ir::Ints* Permutation(const ir::Node* node) {
  return node != nullptr && node->op == "Transpose" ? node->Find<ir::Ints>("perm") : nullptr;
}

}  // namespace

void MergeTransposes(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& /*builder*/) -> Replacement {
    if (Permutation(&node) == nullptr) return std::nullopt;
    ir::Ints order = *Permutation(&node);
    const ir::Node* inner = node.input(0)->producer;
    if (const ir::Ints* first = Permutation(inner)) {
      for (int64_t& axis : order) axis = first->at(axis);
      Become(node, "Transpose", inner->inputs, {{"perm", order}});
    }
    return std::ranges::is_sorted(order) ? Replacement(node.inputs) : std::nullopt;
  });
}

}  // namespace tsonnx::passes
