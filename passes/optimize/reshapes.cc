// Reshape(Unsqueeze(x), shape)  =>  Reshape(x, shape)
// Reshape(x, [n, m, 2, 3]), where x is [n, m, 6]  =>  Reshape(x, [0, 0, 2, 3])

#include "passes/optimize/reshapes.h"

#include <algorithm>
#include <span>
#include <vector>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

using ir::Dims;
using ir::Ints;

bool MovesOnlyUnitAxes(const ir::Node& transpose) {
  const std::optional<Dims>& shape = transpose.input(0)->type.shape;
  Ints order = transpose.Get("perm", Ints{});
  if (!shape || order.empty()) return false;
  std::erase_if(order, [&](int64_t axis) { return shape->at(axis) == 1; });
  return std::ranges::is_sorted(order);
}

bool KeepsElementOrder(const ir::Node* node) {
  return node != nullptr && (node->op == "Reshape" || node->op == "Flatten" || node->op == "Squeeze" ||
                             node->op == "Unsqueeze" || (node->op == "Transpose" && MovesOnlyUnitAxes(*node)));
}

// The axes of size 1 that `longer` has over `shorter`, if they differ in nothing else.
std::optional<Ints> ExtraUnitAxes(const Dims& shorter, const Dims& longer) {
  Ints axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() && !axes.empty() ? std::optional(axes) : std::nullopt;
}

// Whether a size of the result is never zero. Beside a -1 none is, or the program would fail.
bool IsPositive(const ir::Node& node, size_t axis) {
  if (ir::Provably(Greater(node.output()->type.shape.value()[axis], 0))) return true;
  if (node.op != "Reshape" || !node.input(1)->contents) return false;
  const Dims& target = *node.input(1)->contents;
  return target[axis] != -1 && std::ranges::count(target, ir::Dim(-1)) > 0;
}

// In a target, 0 copies the input's size, and one -1 stands for the rest provided that no other size is zero.
std::optional<Ints> ConstantTarget(const ir::Node& node, const Dims& from, const Dims& to) {
  Ints target;
  bool copies_are_positive = true;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (const int64_t size = to[axis].known().value_or(0); size > 0) {
      target.push_back(size);
    } else if (axis < from.size() && from[axis] == to[axis]) {
      target.push_back(0);
      copies_are_positive = copies_are_positive && IsPositive(node, axis);
    } else {
      target.push_back(-1);
    }
  }
  return std::ranges::count(target, -1) <= (copies_are_positive ? 1 : 0) ? std::optional(target) : std::nullopt;
}

std::optional<int64_t> FlattenAxis(std::span<const ir::Dim> from, const Dims& to) {
  for (size_t axis = 0; to.size() == 2 && axis <= from.size(); ++axis) {
    if (ir::Product(from.first(axis)) == to[0] && ir::Product(from.subspan(axis)) == to[1]) return axis;
  }
  return std::nullopt;
}

// Makes the node one operator on `source` that needs no size at run time, if there is one.
bool ReshapeWithoutSizes(ir::Node& node, ir::Value* source, ir::Builder& builder) {
  if (!source->type.shape || !node.output()->type.shape) return false;
  const Dims& from = *source->type.shape;
  const Dims& to = *node.output()->type.shape;
  if (const auto added = ExtraUnitAxes(from, to)) {
    Become(node, "Unsqueeze", {source, builder.IntList(*added)});
  } else if (const auto removed = ExtraUnitAxes(to, from)) {
    Become(node, "Squeeze", {source, builder.IntList(*removed)});
  } else if (const auto target = ConstantTarget(node, from, to)) {
    Become(node, "Reshape", {source, builder.IntList(*target)});
  } else if (const auto axis = FlattenAxis(from, to)) {
    Become(node, "Flatten", {source}, {{"axis", *axis}});
  } else {
    return false;
  }
  return true;
}

bool HasZeroFreeTarget(const ir::Node& reshape) {
  const std::optional<Ints> target = ConstantInts(reshape.input(1));
  return target && std::ranges::count(*target, 0) == 0;
}

// The values with the same elements that `value` was reshaped from, the earliest first and itself last.
ir::ValueList EarlierForms(ir::Value* value) {
  constexpr size_t kMaxForms = 8;  // keeps the pass linear
  ir::ValueList forms = {value};
  while (forms.size() < kMaxForms && KeepsElementOrder(forms.back()->producer)) {
    forms.push_back(forms.back()->producer->input(0));
  }
  std::ranges::reverse(forms);
  return forms;
}

Replacement Simplify(ir::Node& node, ir::Builder& builder) {
  if (!KeepsElementOrder(&node)) return std::nullopt;
  const ir::ValueList forms = EarlierForms(node.input(0));
  for (ir::Value* form : forms) {
    if (HaveSameShape(form, node.output())) return ir::ValueList{form};
  }
  const bool is_reshape = node.op == "Reshape";
  if (is_reshape && HasZeroFreeTarget(node)) {
    Become(node, "Reshape", {forms.front(), node.input(1)});
    return std::nullopt;
  }
  for (ir::Value* form : forms) {
    if ((is_reshape || form != forms.back()) && ReshapeWithoutSizes(node, form, builder)) return std::nullopt;
  }
  if (is_reshape && node.Int("allowzero", 0) != 0) node.inputs.front() = forms.front();
  return std::nullopt;
}

}  // namespace

void SimplifyReshapes(ir::Model& model) { Rewrite(model, Simplify); }

}  // namespace tsonnx::passes
