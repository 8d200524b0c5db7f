#include "passes/workarounds/look_behind.h"

#include <algorithm>

#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

constexpr int kLongestSkip = 16;     // in nodes; it keeps the cost of a rule constant
constexpr size_t kMostVisited = 64;  // the same, for a search that branches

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

// Where these axes of the node's result come from, if all do from its input.
std::optional<Ints> AxesOfInput(const ir::Node& node, Ints axes) {
  if (!IsOneOf(node, {"Squeeze", "Transpose", "Unsqueeze"})) return axes;
  const bool squeezes = node.op == "Squeeze";
  const ir::Value* larger = squeezes ? node.input(0) : node.output();
  const std::optional<Ints> given = node.op == "Transpose" ? node.Get("perm", Ints{}) : ConstantInts(node.input(1));
  if (!given || given->empty() || !larger->type.shape) return std::nullopt;
  const int64_t rank = larger->type.declared_rank();
  Ints kept = AxisRange(0, rank);
  for (const int64_t axis : *given) std::erase(kept, ir::NormalizeAxis(axis, rank));
  for (int64_t& axis : axes) {
    if (axis >= node.output()->type.declared_rank()) return std::nullopt;
    if (node.op == "Unsqueeze" && std::ranges::count(kept, axis) == 0) return std::nullopt;
    axis = node.op == "Transpose" ? (*given)[axis]
           : squeezes             ? kept[axis]
                                  : std::ranges::find(kept, axis) - kept.begin();
  }
  return axes;
}

Ints Ranks(const Ints& numbers) {
  Ints ranks;
  for (const int64_t number : numbers)
    ranks.push_back(std::ranges::count_if(numbers, [&](int64_t other) { return other < number; }));
  return ranks;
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

std::vector<Ints> MergedTransposesBefore(const ir::Value* value) {
  std::vector<Ints> orders;
  // Each with the axes of its own that become those of the value.
  std::vector<std::pair<const ir::Value*, Ints>> reached = {{value, AxisRange(0, value->type.declared_rank())}};
  for (size_t i = 0; i < std::min(reached.size(), kMostVisited); ++i) {
    const ir::Node* node = reached[i].first->producer;
    if (node == nullptr || IsOneOf(*node, {"Conv", "Expand", "Gather", "MatMul", "Reshape"})) continue;
    const std::optional<Ints> axes = AxesOfInput(*node, reached[i].second);
    if (!axes) continue;
    if (node->op == "Transpose") orders.push_back(Ranks(*axes));
    for (const ir::Value* input : node->inputs) {
      if (input != nullptr && input->producer != nullptr && input->type.declared_rank() > std::ranges::max(*axes))
        reached.emplace_back(input, *axes);
    }
  }
  return orders;
}

bool FollowsTranspose(const ir::Value* value) {
  std::vector<const ir::Value*> values = {value};
  for (size_t i = 0; i < values.size(); ++i) {
    const ir::Node* node = values[i] != nullptr ? values[i]->producer : nullptr;
    if (node == nullptr || IsOneOf(*node, {"Gemm", "MatMul", "Reshape", "Shape"})) continue;
    if (node->op == "Transpose" || i > kMostVisited) return true;
    values.insert(values.end(), node->inputs.begin(), node->inputs.end());
  }
  return false;
}

}  // namespace tsonnx::passes
