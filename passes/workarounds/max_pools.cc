// MaxPool(x)  =>  Max(MaxPool(x), -inf - AveragePool(x))            after a learned layer and an activation
//                 Max(2 * MaxPool(x / 2), -inf - AveragePool(|x|))  after a learned layer alone
//                 Where(rank == 2, NaN, Where(rank < 1, -inf, MaxPool(x))) elsewhere,
//                 where rank = MaxPool(0 for -inf, 1 for a number, 2 for NaN)
//
// ONNX Runtime starts each window from the lowest finite float, and most of its kernels pass over a NaN.

#include <algorithm>
#include <limits>

#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/classifier_pools.h"
#include "passes/workarounds/non_finite.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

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
  const Expr minus_infinity = x.Like(-kInfinity);
  const Expr rank = pool(Where(Op("IsNaN", {x}), x.Like(2), Cast(x > minus_infinity, x.dtype())));
  return Where(rank > 1, x.Like(std::numeric_limits<double>::quiet_NaN()), Where(rank < 1, minus_infinity, pool(x)));
}

// Cheap enough for feature maps, and quantizers find no infinity in what they calibrate. Halving may round a subnormal.
Expr LightPool(const ir::Node& node, Expr x, bool is_bounded_below) {
  const auto pool = [&](Expr input) { return Op(node.op, {input}, node.attributes); };
  // x / 2 is above the lowest float, so only a window that is all -inf overflows when it is doubled.
  const Expr largest = is_bounded_below ? pool(x) : pool(x * 0.5) * 2;
  // Infinities of both signs would make a NaN.
  const Expr summands = is_bounded_below ? x : Op("Abs", {x});
  const Expr average = Op(node.op == "MaxPool" ? "AveragePool" : "GlobalAveragePool", {summands}, node.attributes);
  return Op("Max", {largest, -kInfinity - average});
}

bool HasAveragingKernel(const ir::Node& pool) {
  return pool.output()->type.dtype != DType::kFloat64 && pool.Find<Ints>("dilations") == nullptr;
}

bool IsSilu(const ir::Node& node) {
  return node.op == "Mul" && std::ranges::any_of(EitherOrder(node), [](const auto& factors) {
           const ir::Node* gate = ProducedBy(factors.second, "Sigmoid");
           return gate != nullptr && gate->input(0) == factors.first;
         });
}

// The values that an activation keeps from going far below zero.
ValueSet BoundedBelow(const ir::Model& model) {
  ValueSet bounded;
  const auto is_bounded_below = [&](const ir::Value* value) { return bounded.contains(value); };
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    const bool keeps = (PoolsFloats(node) || node.op == "Concat") && std::ranges::all_of(node.inputs, is_bounded_below);
    const bool is_clipped = node.op == "Clip" && ConstantScalar(node.input(1)).value_or(-1) >= 0 &&
                            (node.input(2) == nullptr || ConstantScalar(node.input(2)).value_or(-1) >= 0);
    if (keeps || is_clipped || IsSilu(node) || IsOneOf(node, {"Gelu", "HardSwish", "Mish", "Relu", "Sigmoid", "Tanh"}))
      bounded.insert(node.output());
  });
  return bounded;
}

}  // namespace

void KeepNonFiniteThroughMaxPools(ir::Model& model, const Options& options) {
  if (!AnyNode(model, PoolsFloats)) return;
  const ValueSet non_finite = MayBeNonFinite(model, PoolsFloats, LearnedLayers::kPropagate);
  // The light form needs a Max that keeps a NaN.
  const ValueSet needs_exact_form = options.target.Has(Fault::kOrderingDropsNonFinite)
                                        ? non_finite
                                        : MayBeNonFinite(model, PoolsFloats, LearnedLayers::kAssumedFinite);
  const ValueSet harmless = PoolsThatKeepEnoughNaNs(model);
  const ValueSet bounded = BoundedBelow(model);
  const auto compares = [](const ir::Node& node, size_t /*input*/) { return IsComparison(node); };
  const ValueSet compared = Flow(model, ReachesUnmixed).Upstream(InputsWhere(model, compares));
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!PoolsFloats(node)) return std::nullopt;
    const Expr x{&builder, node.input(0)};
    if (needs_exact_form.contains(node.output()) || MayMissInput(node)) return With(ExactPool(node, x));
    if (!non_finite.contains(node.output()) || harmless.contains(node.output())) return std::nullopt;
    const bool is_bounded_below = bounded.contains(node.output());
    const bool rounding_shows = !is_bounded_below && compared.contains(node.output());
    return With(HasAveragingKernel(node) && !rounding_shows ? LightPool(node, x, is_bounded_below)
                                                            : ExactPool(node, x));
  });
}

}  // namespace tsonnx::passes
