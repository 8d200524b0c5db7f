// LSTM(x)  =>  LSTM(x) + CumSum(NaN at each step of x that holds one, else 0), and the same for GRU and RNN
//
// ONNX Runtime's gates clip a NaN to a number. In PyTorch it spoils the whole state from its step on.

#include <string>

#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/non_finite.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

constexpr size_t kLengthsInput = 4;
constexpr size_t kStateInput = 5;
constexpr size_t kCellInput = 6;

// Zero past the end of each sequence. `steps` is [steps, directions, batch, 1].
Expr WithinLengths(const Site& site, Expr steps) {
  if (!site.has(kLengthsInput)) return steps;
  const Expr positions = Iota(Op("Squeeze", {Size(steps, 0), steps.IntList({0})}));
  const Expr lengths = Op("Unsqueeze", {Cast(site.input(kLengthsInput), DType::kInt64), steps.IntList({1})});
  return Where(Op("Unsqueeze", {positions, steps.IntList({1, 2, 3})}) < lengths, steps, steps.Like(0));
}

// NaN where the last axis holds one, and else 0.
Expr NaNsAlongFeatures(Expr x) { return Op("ReduceSum", {Where(Op("IsNaN", {x}), x, x.Like(0)), x.IntList({2})}); }

ir::ValueList WithNaNs(const Site& site) {
  const Expr x = site.input(0);
  const Expr by_step = NaNsAlongFeatures(x);
  const Expr nans = WithinLengths(site, Op("Unsqueeze", {by_step, x.IntList({1})}));

  const Expr time{x.builder, x.builder->Int(0)};
  const auto direction = site.node.Get<std::string>("direction", "forward");
  std::vector<Expr> so_far;
  if (direction != "reverse") so_far.push_back(Op("CumSum", {nans, time}));
  if (direction != "forward") so_far.push_back(Op("CumSum", {nans, time}, {{"reverse", 1}}));
  Expr spoiled = Concat(so_far, 1);
  Expr at_the_end = Op("ReduceSum", {nans, x.IntList({0})}, {{"keepdims", 0}});
  if (site.has(kStateInput)) {
    const Expr from_the_start = NaNsAlongFeatures(site.input(kStateInput));
    spoiled = spoiled + from_the_start;
    at_the_end = at_the_end + from_the_start;
  }
  // A NaN in an LSTM's cell spoils its own feature in the first step, and all features from the second on.
  if (site.has(kCellInput)) {
    const Expr cell = site.input(kCellInput);
    const Expr own = Where(Op("IsNaN", {cell}), cell, cell.Like(0));
    const Expr ones = WithinLengths(site, Op("Expand", {x.Like(1), Op("Shape", {nans})}));
    std::vector<Expr> steps_taken;
    if (direction != "reverse") steps_taken.push_back(Op("CumSum", {ones, time}));
    if (direction != "forward") steps_taken.push_back(Op("CumSum", {ones, time}, {{"reverse", 1}}));
    const auto after = [&](Expr steps) { return Where(steps > 1, NaNsAlongFeatures(cell), own); };
    spoiled = spoiled + after(Concat(steps_taken, 1));
    at_the_end = at_the_end + after(Op("ReduceSum", {ones, x.IntList({0})}, {{"keepdims", 0}}));
  }
  const Expr in_steps = WithinLengths(site, spoiled);
  ir::ValueList results;
  for (const Expr result : Ops(site.node.outputs.size(), site.node.op, site.inputs(), site.node.attributes)) {
    results.push_back((result + (results.empty() ? in_steps : at_the_end)).value);
    results.back()->type = site.node.outputs[results.size() - 1]->type;
  }
  return results;
}

}  // namespace

void KeepNaNThroughRecurrences(ir::Model& model, const Options& options) {
  if (!AnyNode(model, IsRecurrent)) return;
  const ValueSet non_finite = MayBeNonFinite(model, IsRecurrent, LearnedLayers::kPropagate);
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!IsRecurrent(node) || !non_finite.contains(node.output())) return std::nullopt;
    return WithNaNs({node, builder, options.opset, options.target});
  });
}

}  // namespace tsonnx::passes
