#include "passes/workarounds/barriers.h"

#include <algorithm>

#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

constexpr int kLongestSkip = 16;  // in nodes; it keeps the cost of a rule constant

// The input that the runtime may put in the node's place, or null.
const ir::Value* PassedOn(const ir::Node& node) {
  if (node.op == "Cast" || node.op == "Identity") return node.input(0);
  if (node.op == "Expand" || node.op == "Slice") {
    return HaveSameShape(node.input(0), node.output()) ? node.input(0) : nullptr;
  }
  const bool adds = node.op == "Add" || node.op == "Sub";
  if (!adds && node.op != "Mul" && node.op != "Div") return nullptr;
  const double neutral = adds ? 0 : 1;
  if (ConstantScalar(node.input(1)) == neutral) return node.input(0);
  const bool commutes = node.op == "Add" || node.op == "Mul";
  return commutes && ConstantScalar(node.input(0)) == neutral ? node.input(1) : nullptr;
}

}  // namespace

const ir::Node* Behind(const ir::Value* value, std::string_view op) {
  for (int skipped = 0; skipped < kLongestSkip && value != nullptr && value->producer != nullptr; ++skipped) {
    const ir::Value* earlier = PassedOn(*value->producer);
    if (earlier == nullptr) break;
    value = earlier;
  }
  return ProducedBy(value, op);
}

const ir::Node* BehindMoves(const ir::Value* value, std::string_view op) {
  for (int skipped = 0; skipped < kLongestSkip; ++skipped) {
    const ir::Node* move = Behind(value, "Transpose");
    if (move == nullptr) move = Behind(value, "Reshape");
    if (move == nullptr) break;
    value = move->input(0);
  }
  return Behind(value, op);
}

const ir::Node* TransposeBefore(const ir::Value* value) {
  for (int skipped = 0; skipped < kLongestSkip && value->producer != nullptr; ++skipped) {
    const ir::Node& node = *value->producer;
    if (node.op == "Transpose") return &node;
    const auto* const same =
        std::ranges::find_if(node.inputs, [&](const ir::Value* x) { return HaveSameShape(x, value); });
    if (same == node.inputs.end()) break;
    value = *same;
  }
  return nullptr;
}

bool FollowsTranspose(const ir::Value* value) {
  std::vector<const ir::Value*> values = {value};
  for (size_t i = 0; i < values.size(); ++i) {
    const ir::Node* node = values[i] != nullptr ? values[i]->producer : nullptr;
    if (node == nullptr || IsOneOf(*node, {"Gemm", "MatMul", "Reshape", "Shape"})) continue;
    if (node->op == "Transpose" || i > 4 * size_t{kLongestSkip}) return true;
    values.insert(values.end(), node->inputs.begin(), node->inputs.end());
  }
  return false;
}

void ReshapeInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  site.node.inputs[index] = Reshape(Flatten(x), Op("Shape", {x})).value;
}

void ReshapeDynamicInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  if (!x.shape()) return ReshapeInput(site, index);
  const Ints same_sizes(x.value->type.declared_rank(), 0);
  site.node.inputs[index] = Op("Reshape", {x, x.IntList(same_sizes)}).value;
}

void CopyInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  const bool may_have_no_axis = !x.shape() || HasRank(x.value, 0);
  site.node.inputs[index] = (may_have_no_axis ? Op("Sum", {x}) : Op("Concat", {x}, {{"axis", 0}})).value;
}

}  // namespace tsonnx::passes
