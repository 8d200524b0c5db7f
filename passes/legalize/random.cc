// RandomUniform(), at opset 22  =>  a number made of the bits of a Dropout's mask
//
// Random numbers from the mask of a Dropout, for where ONNX Runtime's own random operators will not do.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "lib/target/support.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

using enum DType;

// Uniform over the multiples of 2^-bits in [0, 1), for at most 31 bits.
Expr RandomFraction(Expr shape, int bits, DType dtype) {
  const auto number = [&](double value, DType of) { return Expr{shape.builder, shape.builder->Number(value, of)}; };
  const Expr ones = Op("Expand", {number(1, kFloat32), Concat({shape, shape.IntList({bits})}, 0)});
  const Expr coins = Ops(2, "Dropout", {ones, number(0.5, kFloat32), number(1, kBool)}).back();
  const Expr word = SumLastAxis(Cast(coins, kInt64) * Powers(shape, 2, bits));

  // ONNX Runtime seeds each run with the next integer, so a coin resembles that of the run before. An odd factor
  // permutes the words, and makes the leading bits depend on all the coins.
  constexpr double kOddFactor = 0x9e3779b1;
  const double words = std::ldexp(1, bits);
  return Cast(Op("Mod", {word * kOddFactor, word.Like(words)}), dtype) / words;
}

// With as many bits as the dtype holds.
Expr Uniform(Expr shape, DType dtype) {
  if (dtype == kFloat32) return RandomFraction(shape, 24, dtype);
  const Expr leading = RandomFraction(shape, 27, dtype);
  return leading + RandomFraction(shape, 26, dtype) * 0x1p-27;
}

// Box and Muller's transform.
Expr Normal(Expr shape, DType dtype) {
  const Expr radius = Op("Sqrt", {Op("Log", {1 - Uniform(shape, dtype)}) * -2});
  return radius * Op("Sin", {Uniform(shape, dtype) * (2 * std::numbers::pi)});
}

Expr ScaleAndShift(Expr x, double scale, double shift) {
  if (scale != 1) x = x * scale;
  return shift == 0 ? x : x + shift;
}

bool IsUnseededDraw(const ir::Node* node) {
  return (node->op.starts_with("RandomNormal") || node->op.starts_with("RandomUniform")) &&
         node->Find<float>("seed") == nullptr;
}

Replacement Draw(const Site& site) {
  const ir::Node& node = site.node;
  const Expr shape = site.has(0) ? Op("Shape", {site.input(0)})
                                 : Expr(&site.builder, site.builder.IntList(node.Get<Ints>("shape", {})));
  const DType dtype = node.output()->type.dtype;
  const DType precision = dtype == kFloat64 ? kFloat64 : kFloat32;
  if (node.op.starts_with("RandomNormal")) {
    return With(Cast(ScaleAndShift(Normal(shape, precision), node.Get("scale", 1.0F), node.Get("mean", 0.0F)), dtype));
  }
  const double low = node.Get("low", 0.0F);
  return With(Cast(ScaleAndShift(Uniform(shape, precision), node.Get("high", 1.0F) - low, low), dtype));
}

}  // namespace

// From opset 22 on, Dropout is the only generator that the runtime has.
Replacement RandomFromDropout(const Site& site) {
  return IsUnseededDraw(&site.node) && site.support()->runs.empty() ? Draw(site) : std::nullopt;
}

// The runtime seeds a random node by its place in its own graph, so two graphs may draw the same numbers.
void SeparateRandomStreams(ir::Model& model, const Options& options) {
  bool is_taken = std::ranges::any_of(model.main.nodes, IsUnseededDraw);
  absl::flat_hash_set<const ir::Node*> rivals;
  ir::ForEachNode(model.main, [&](const ir::Node& owner) {
    for (const ir::Graph* graph : owner.subgraphs) {
      if (std::ranges::none_of(graph->nodes, IsUnseededDraw) || !std::exchange(is_taken, true)) continue;
      std::ranges::copy_if(graph->nodes, std::inserter(rivals, rivals.end()), IsUnseededDraw);
    }
  });
  if (rivals.empty()) return;
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) {
    return rivals.contains(&node) ? Draw({node, builder, options.opset, options.target}) : std::nullopt;
  });
}

}  // namespace tsonnx::passes
