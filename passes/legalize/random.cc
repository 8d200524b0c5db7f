// Random numbers from the mask of a Dropout: from opset 22 on, that is the only generator that ONNX Runtime has.

#include <cmath>
#include <numbers>

#include "passes/legalize/operator_table.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes::legalize {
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

}  // namespace

Replacement RandomFromDropout(const Site& site) {
  const ir::Node& node = site.node;
  if (!node.op.starts_with("RandomNormal") && !node.op.starts_with("RandomUniform")) return std::nullopt;
  if (!SupportAt(node.op, site.opset)->runs.empty() || node.Find<float>("seed") != nullptr) return std::nullopt;
  const Expr shape =
      site.has(0) ? Op("Shape", {site.input(0)}) : Expr{&site.builder}.IntList(node.Get<Ints>("shape", {}));
  const DType dtype = node.output()->type.dtype;
  const DType precision = dtype == kFloat64 ? kFloat64 : kFloat32;
  if (node.op.starts_with("RandomNormal")) {
    return With(Cast(ScaleAndShift(Normal(shape, precision), node.Get("scale", 1.0F), node.Get("mean", 0.0F)), dtype));
  }
  const double low = node.Get("low", 0.0F);
  return With(Cast(ScaleAndShift(Uniform(shape, precision), node.Get("high", 1.0F) - low, low), dtype));
}

}  // namespace tsonnx::passes::legalize
