// MaxPool(x)  =>  Where(rank == 2, NaN, Where(rank < 1, -inf, MaxPool(x))),
//                 where rank = MaxPool(0 for -inf, 1 for a number, 2 for NaN)
//
// ONNX Runtime starts each window from the lowest finite float, and most of its kernels pass over a NaN.

#include <algorithm>
#include <limits>

#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/non_finite.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

bool PoolsFloats(const ir::Node& node) {
  return IsOneOf(node, {"MaxPool", "GlobalMaxPool"}) && node.outputs.size() == 1 &&
         ir::IsFloating(node.output()->type.dtype);
}

// A dilated window can step over all of a short axis, and its maximum is then -inf.
bool MayMissInput(const ir::Node& pool) {
  const Ints dilations = pool.Get("dilations", Ints{});
  const std::optional<Dims>& shape = pool.input(0)->type.shape;
  for (size_t axis = 0; axis < dilations.size(); ++axis) {
    if (dilations[axis] > 1 && (!shape || Possibly(Less(shape->at(axis + 2), dilations[axis])))) return true;
  }
  return false;
}

Expr ExactPool(const ir::Node& node, Expr x) {
  const auto pool = [&](Expr input) { return Op(node.op, {input}, node.attributes); };
  const Expr minus_infinity = x.Like(-std::numeric_limits<double>::infinity());
  const Expr rank = pool(Where(Op("IsNaN", {x}), x.Like(2), Cast(x > minus_infinity, x.dtype())));
  return Where(rank > 1, x.Like(std::numeric_limits<double>::quiet_NaN()), Where(rank < 1, minus_infinity, pool(x)));
}

// A guard on a pool between convolutions would slow down every common image model. Those alone take the results of
// their layers to be finite.
ValueSet PoolsToGuard(const ir::Model& model) {
  ValueSet direct = MayBeNonFinite(model, PoolsFloats, Layers::kGiveFinite);
  ValueSet all = MayBeNonFinite(model, PoolsFloats, Layers::kHandOn);
  const auto is_convolved = [](const ir::Node& node, size_t input) { return node.op == "Conv" && input == 0; };
  const ValueSet convolved = Flow(model, ReachesUnmixed).Upstream(InputsWhere(model, is_convolved));
  const bool is_image_model = std::ranges::any_of(convolved, [&](const ir::Value* value) {
    return value->producer != nullptr && PoolsFloats(*value->producer) && value->type.declared_rank() > 3 &&
           all.contains(value) && !direct.contains(value);
  });
  return is_image_model ? direct : all;
}

}  // namespace

void KeepNonFiniteThroughMaxPools(ir::Model& model) {
  if (!AnyNode(model, PoolsFloats)) return;
  const ValueSet non_finite = PoolsToGuard(model);
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!PoolsFloats(node) || (!non_finite.contains(node.output()) && !MayMissInput(node))) return std::nullopt;
    return With(ExactPool(node, {&builder, node.input(0)}));
  });
}

}  // namespace tsonnx::passes
