// ScatterND<reduction=add>(x, targets, updates)  =>  ScatterND(x, targets, x[targets] + combined updates)
//
// Scatters that combine their updates, for the opsets in which a scatter only overwrites. The updates are sorted by
// their target and combined among themselves, which leaves one for each target: n log n work for n updates.

#include <string>

#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

constexpr int kArithmeticOpset = 16;
constexpr int kExtremeOpset = 18;

// The operator that combines two updates, if the target opset's scatters cannot.
std::optional<std::string_view> MissingReduction(const Site& site) {
  const auto reduction = site.node.Get<std::string>("reduction", "none");
  if (site.opset < kArithmeticOpset && reduction == "add") return "Add";
  if (site.opset < kArithmeticOpset && reduction == "mul") return "Mul";
  if (site.opset < kExtremeOpset && reduction == "max") return "Max";
  if (site.opset < kExtremeOpset && reduction == "min") return "Min";
  return std::nullopt;
}

// Where each update goes in the flattened data.
Expr FlatTargets(const Site& site) {
  const Expr data = site.input(0);
  const Expr places = Reshape(Iota(Op("Size", {data})), Op("Shape", {data}));
  if (site.node.op == "ScatterND") return Flatten(Op("GatherND", {places, site.input(1)}));
  return Flatten(Op("GatherElements", {places, site.input(1)}, {{"axis", site.node.Int("axis", 0)}}));
}

// Each value combined with all earlier ones of the same key, by steps that double. The keys are sorted.
Expr RunningTotals(std::string_view combine, Expr keys, Expr values) {
  constexpr int kMostSteps = 48;
  const Expr count = Op("Size", {keys});
  const Expr places = Iota(count);
  const Expr distances = Powers(keys, 2, kMostSteps);
  const Expr steps = SumLastAxis(Cast(distances < count, DType::kInt64));
  return Fold(steps, values, [&](Expr step, Expr totals) {
    const Expr source = places - Op("Gather", {distances, step});  // a negative one wraps round, and is not used
    const Expr joins = Op("And", {source > -1, Op("Equal", {Op("Gather", {keys, source}), keys})});
    return Where(joins, Op(combine, {Op("Gather", {totals, source}), totals}), totals);
  });
}

}  // namespace

Replacement ScatterBySorting(const Site& site) {
  const Expr data = site.input(0);
  const std::optional<std::string_view> combine = MissingReduction(site);
  if (!combine || data.dtype() == DType::kBool || ir::IsHalf(data.dtype())) return std::nullopt;  // widened first

  const Expr unsorted = FlatTargets(site);
  const std::vector<Expr> sorted = Ops(2, "TopK", {unsorted, Op("Shape", {unsorted})}, {{"largest", 0}});
  const Expr keys = sorted[0];
  const Expr totals = RunningTotals(*combine, keys, Op("Gather", {Flatten(site.input(2)), sorted[1]}));

  const Expr next_keys = Slice(Concat({keys, keys.IntList({-1})}, 0), 0, keys.IntList({1}), keys.IntList({INT64_MAX}));
  const Expr ends = Flatten(Op("NonZero", {Op("Not", {Op("Equal", {keys, next_keys})})}));
  const Expr targets = Op("Gather", {keys, ends});
  const Expr flat = Flatten(data);
  const Expr combined = Op(*combine, {Op("Gather", {flat, targets}), Op("Gather", {totals, ends})});
  return With(Reshape(Op("ScatterElements", {flat, targets, combined}), Op("Shape", {data})));
}

}  // namespace tsonnx::passes
