// ReduceSum(x)  =>  CumSum<reverse>(x, padded with a 0)[0]
// ReduceProd(x)  =>  a Loop of products
//
// From 1.27 on, ONNX Runtime reduces integers in float64 and saturates, where PyTorch is exact and wraps around.

#include <algorithm>
#include <cmath>
#include <limits>

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// Of the elements, as far as a few nodes back show it.
double LargestInteger(const ir::Value& value, int depth = 8) {
  if (value.type.dtype == DType::kBool) return 1;
  if (ir::IsInteger(value.type.dtype) && ir::ByteSize(value.type.dtype) <= 2) return ir::Highest(value.type.dtype) + 1;
  if (value.constant) {
    double largest = 0;
    for (const double element : value.constant->ToDoubles()) largest = std::max(largest, std::abs(element));
    return largest;
  }
  const ir::Node* node = value.producer;
  if (node == nullptr || depth == 0) return kUnbounded;
  const auto of = [&](size_t input) { return LargestInteger(*node->inputs[input], depth - 1); };
  if (node->op == "Where") return std::max(of(1), of(2));
  if (node->op == "Mul") return of(0) * of(1);
  const bool has_one_source = node->op == "Cast" || (OnlyMoves(*node) && !IsOneOf(*node, {"Concat", "Pad"}));
  return has_one_source ? of(0) : kUnbounded;
}

bool AreSizes(const ir::Value* value) {
  const ir::Node* slice = ProducedBy(value, "Slice");
  return ProducedBy(slice != nullptr ? slice->input(0) : value, "Shape") != nullptr;
}

// Counts, and the sums and products of a tensor's sizes, stay far below what float64 holds.
bool StaysExact(const ir::Node& node) {
  const ir::Value& x = *node.input(0);
  if (AreSizes(&x)) return true;
  constexpr double kMostElements = 0x1p31 - 1;
  const double count = x.type.shape ? static_cast<double>(ir::Product(*x.type.shape).bounds().upper) : kUnbounded;
  const double largest = LargestInteger(x);
  const double result = node.op == "ReduceSum" ? largest * std::min(count, kMostElements) : std::pow(largest, count);
  return result <= std::min(0x1p53, ir::Highest(x.type.dtype));
}

Expr Prefixed(double neutral, Expr x, int64_t axis) {
  return Op("Pad", {x, x.IntList({1, 0}), x.Like(neutral), x.IntList({axis})});
}

Expr Item(Expr x, int64_t axis, Expr index) { return Op("Gather", {x, index}, {{"axis", axis}}); }

// These two keep the axis.
Expr Sum(Expr x, int64_t axis) {
  const bool may_be_empty = !x.shape() || Possibly(Equal(x.shape()->at(axis), 0));
  const Expr sums =
      Op("CumSum", {may_be_empty ? Prefixed(0, x, axis) : x, {x.builder, x.builder->Int(axis)}}, {{"reverse", 1}});
  return Item(sums, axis, x.IntList({0}));
}

Expr Product(Expr x, int64_t axis) {
  const Expr count = Op("Squeeze", {Size(x, axis), x.IntList({0})});
  return Fold(count, Item(Prefixed(1, x, axis), axis, x.IntList({0})), [&](Expr index, Expr product) {
    return product * Item(x, axis, Op("Unsqueeze", {index, x.IntList({0})}));
  });
}

}  // namespace

Replacement ReduceIntegersExactly(const Site& site) {
  if (!site.TargetHas(Fault::kInexactInt64)) return std::nullopt;
  Expr x = site.input(0);
  Ints axes = ConstantInts(site.node.input(1)).value_or(Ints{});
  if (axes.empty() && !site.has(1) && x.shape() && site.node.Int("noop_with_empty_axes", 0) == 0) {
    axes = AxisRange(0, std::ssize(*x.shape()));
  }
  if (axes.empty() || ir::ByteSize(x.dtype()) < 4 || StaysExact(site.node)) return std::nullopt;
  for (int64_t& axis : axes) {
    if (x.shape()) axis = ir::NormalizeAxis(axis, std::ssize(*x.shape()));
    x = site.node.op == "ReduceSum" ? Sum(x, axis) : Product(x, axis);
  }
  return With(site.node.Int("keepdims", 1) != 0 ? x : Op("Squeeze", {x, x.IntList(axes)}));
}

}  // namespace tsonnx::passes
