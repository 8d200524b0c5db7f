// MaxPool(Pad(x, 0))  =>  MaxPool(Concat(Pad(x, 0)))
//
// Patterns that ONNX Runtime's optimiser would fuse into something that differs.

#include <algorithm>
#include <span>
#include <string>

#include "passes/common/patterns.h"
#include "passes/workarounds/barriers.h"
#include "passes/workarounds/look_behind.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

const ir::Node* ZeroPaddingBefore(const ir::Node& node) {
  const ir::Node* pad = BehindMoves(node.input(0), "Pad");
  if (pad == nullptr || pad->Get<std::string>("mode", "constant") != "constant") return nullptr;
  return ConstantScalar(pad->input(2)).value_or(0) == 0 ? pad : nullptr;
}

// The zeros would become the pooling's own padding, which never wins.
Replacement MaxPool(const Site& site) {
  if (ZeroPaddingBefore(site.node) != nullptr) CopyInput(site, 0);
  return std::nullopt;
}

// The runtime rejects its own result once the padding is as wide as the kernel.
Replacement AveragePool(const Site& site) {
  const ir::Node* pad = ZeroPaddingBefore(site.node);
  const std::optional<Ints> amounts = pad != nullptr ? ConstantInts(pad->input(1)) : std::nullopt;
  if (!amounts || amounts->empty()) return std::nullopt;
  const int64_t widest = std::ranges::max(*amounts) + std::ranges::max(site.node.Get("pads", Ints{0}));
  if (widest >= std::ranges::min(site.node.Get("kernel_shape", Ints{1}))) CopyInput(site, 0);
  return std::nullopt;
}

// The norm would scale the columns of the product, wherever they have moved since.
Replacement BatchNormalization(const Site& site) {
  const ir::Value* x = site.node.input(0);
  const ir::Node* product = BehindMoves(x, "MatMul");
  if (product != nullptr && product != Behind(x, "MatMul") && HasRank(product->output(), 2)) CopyInput(site, 0);
  return std::nullopt;
}

// A transpose would be moved past the Resize, whose kernels take few layouts. It is moved past a copy too.
Replacement Resize(const Site& site) {
  const Expr x = site.input(0);
  const auto mode = site.node.Get<std::string>("mode", "nearest");
  const ir::Node* transpose = mode == "nearest" ? nullptr : TransposeBefore(x.value);
  if (transpose == nullptr || !HasRank(x.value, 4)) return std::nullopt;
  const Ints order = transpose->Get("perm", Ints{});
  if (order == Ints{0, 2, 3, 1} || (order == Ints{0, 3, 1, 2} && mode == "cubic")) {
    // Only the first two sizes can be 0, and then so are those that Reshape copies.
    site.node.inputs[0] = Op("Reshape", {Op("Flatten", {x}), Op("Shape", {x})}).value;
  }
  return std::nullopt;
}

bool ScalesFloat64(const ir::Node* node) {
  return node != nullptr && node->output()->type.dtype == DType::kFloat64 &&
         (ConstantScalar(node->input(0)) || ConstantScalar(node->input(1)));
}

// A constant of one element would become an attribute, and the axes that it adds to the result would be lost.
Replacement AddAxesFirst(const Site& site) {
  for (const size_t side : {0, 1}) {
    const Expr x = site.input(side);
    const ir::Value* number = site.node.input(1 - side);
    if (!ir::IsFloating(x.dtype()) || !x.value->type.shape || !ConstantScalar(number)) continue;
    const int64_t added = number->type.declared_rank() - x.value->type.declared_rank();
    if (added > 0) site.node.inputs[side] = Op("Unsqueeze", {x, x.IntList(AxisRange(0, added))}).value;
  }
  return std::nullopt;
}

// Adding 0.0 would be dropped, although it turns -0.0 into 0.0.
Replacement Add(const Site& site) {
  const DType dtype = site.input(0).dtype();
  for (const size_t side : {0, 1}) {
    const Expr zero = site.input(side);
    const Expr x = site.input(1 - side);
    if (!ir::IsFloating(dtype) || dtype == DType::kBFloat16 || ConstantScalar(zero.value) != 0 || IsWeight(zero.value))
      continue;
    return With(site.target.Lacks("Sum") ? zero - Op("Neg", {x}) : Op("Sum", {x, zero}));
  }
  return AddAxesFirst(site);
}

// A factor before or after a MatMul would become a float32 attribute.
Replacement Scale(const Site& site) {
  for (const size_t side : {0, 1}) {
    if (ScalesFloat64(&site.node) && Behind(site.node.input(side), "MatMul") != nullptr) CopyInput(site, side);
  }
  return AddAxesFirst(site);
}

// Fused with a transpose that moves the first axis into the matrix, a product divides by that size.
bool MovesEmptyAxisIntoMatrix(const Dims& shape, const Ints& order) {
  const int64_t batch_rank = std::ssize(order) - 2;
  return std::ranges::equal(std::span(order).first(batch_rank), AxisRange(1, batch_rank + 1)) &&
         Possibly(Equal(shape[std::ranges::find(order, 0) - order.begin()], 0));
}

// Fused with the transpose of its matrices, a product cannot spread a single matrix over an empty batch.
bool TransposesEmptyBatch(const Dims& shape, const Ints& order) {
  Ints swapped = AxisRange(0, std::ssize(order));
  std::swap(swapped.end()[-2], swapped.back());
  return order == swapped && ir::MayBeEmpty({shape.begin(), shape.end() - 2});
}

bool FailsWhenFusedAndEmpty(const ir::Value* x, bool meets_matrix) {
  const std::optional<Dims>& shape = x->type.shape;
  if (!shape) return TransposeBefore(x) != nullptr;
  if (shape->size() < 3 || !ir::MayBeEmpty(*shape)) return false;
  return std::ranges::any_of(MergedTransposesBefore(x), [&](const Ints& order) {
    return MovesEmptyAxisIntoMatrix(*shape, order) || (meets_matrix && TransposesEmptyBatch(*shape, order));
  });
}

// The runtime moves transposes past other nodes, and ignores one that it has fused into a product with a vector.
Replacement MatMul(const Site& site) {
  const Expr left = site.input(0);
  const Expr right = site.input(1);
  if (ir::IsFloating(left.dtype()) && left.value->producer != nullptr && !HasRank(left.value, 1)) {
    if (HasRank(right.value, 1)) {
      const Expr last = right.IntList({-1});
      return With(Op("Squeeze", {Op("MatMul", {left, Op("Unsqueeze", {right, last})}), last}));
    }
    if (!right.shape() && Behind(left.value, "Transpose") != nullptr) CopyInput(site, 0);
  }
  for (const size_t side : {0, 1}) {
    const ir::Value* x = site.node.input(side);
    const bool meets_matrix = side == 0 && HasRank(right.value, 2);
    if (ir::IsFloating(left.dtype()) && FailsWhenFusedAndEmpty(x, meets_matrix)) ReshapeDynamicInput(site, side);
  }
  // Before 1.26, a Transpose would be fused into a kernel that exists for float32 alone.
  if (left.dtype() != DType::kFloat64) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const ir::Value* x = site.node.input(side);
    if (FollowsTranspose(x)) {
      ReshapeInput(site, side);
    } else if (ScalesFloat64(Behind(x, "Mul")) || ScalesFloat64(Behind(x, "Div"))) {
      CopyInput(site, side);
    }
  }
  return std::nullopt;
}

Replacement Div(const Site& site) {
  const Expr divisor = site.input(1);
  // (1 / a) * b would become b / a, for integers too.
  if (ir::IsInteger(divisor.dtype()) && ConstantScalar(site.node.input(0)) == 1) {
    return With(Where(Op("Equal", {Op("Abs", {divisor}), site.input(0)}), divisor, divisor.Like(0)));
  }
  return Scale(site);
}

bool IsNeverNegative(const ir::Value& bound) {
  return bound.contents && ir::Provably(GreaterOrEqual(bound.contents->front(), 0));
}

// The bounds of a Range would become those of a Slice, which counts a negative one from the end.
Replacement Gather(const Site& site) {
  const ir::Node* range = Behind(site.node.input(1), "Range");
  if (range != nullptr && !(IsNeverNegative(*range->input(0)) && IsNeverNegative(*range->input(1)))) CopyInput(site, 1);
  return std::nullopt;
}

}  // namespace

Replacement PreventWrongFusion(const Site& site) {
  static const RulesByOperator kRules = {
      {"MaxPool", MaxPool},
      {"AveragePool", AveragePool},
      {"MatMul", MatMul},
      {"Mul", Scale},
      {"Div", Div},
      {"Add", Add},
      {"Sub", AddAxesFirst},
      {"Pow", AddAxesFirst},
      {"Gather", Gather},
      {"Resize", Resize},
      {"BatchNormalization", BatchNormalization},
  };
  return site.TargetHas(Fault::kWrongFusions) ? ApplyByOperator(kRules, site) : std::nullopt;
}

}  // namespace tsonnx::passes
