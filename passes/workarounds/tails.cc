// Log(Sigmoid(x))  =>  Log(1 / (1 + Exp(-x)))
// Sqrt(1 - Tanh(x))  =>  Sqrt(1 - float32(Tanh(float64(x))))
//
// ONNX Runtime's Sigmoid and Tanh are right to about 2e-7 in absolute terms only: the first is 0 below -18, and both
// may pass 1. That shows only where a later node magnifies a small difference.

#include <cmath>

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

constexpr double kHarmlessFactor = 1000;

bool IsFarFromTails(std::optional<double> threshold) {
  if (!threshold) return false;
  const double size = std::abs(*threshold);
  return std::min(size, std::abs(size - 1)) * kHarmlessFactor >= 1;
}

bool Magnifies(const ir::Node& node, size_t input) {
  const auto other = [&] { return ConstantScalar(node.input(1 - input)); };
  if (node.op == "Mul") return std::abs(other().value_or(1)) > kHarmlessFactor;
  if (node.op == "Div") return input == 1 || std::abs(other().value_or(0)) * kHarmlessFactor < 1;
  if (IsComparison(node)) return !IsFarFromTails(other());
  if (input != 0) return false;
  if (node.op == "Pow") return other() < 1 || *other() != std::floor(*other());
  if (node.op == "Cast") return !ir::IsFloating(node.output()->type.dtype);
  return IsOneOf(node, {"Acos", "Acosh", "ArgMax", "ArgMin", "Asin", "Atanh", "Ceil", "Floor", "Log", "LpNormalization",
                        "Mod", "NonZero", "Reciprocal", "ReduceLogSum", "Sign", "Sqrt", "TopK", "Unique"});
}

// After these a small difference is small beside the result too.
bool HandsOnSmallValues(const ir::Node& node, size_t input) {
  return ReachesUnmixed(node, input) && !IsOneOf(node, {"Exp", "LogSoftmax", "Sigmoid", "Softmax"});
}

bool HasRoughTails(const ir::Node& node) {
  return IsOneOf(node, {"Sigmoid", "Tanh"}) && node.output()->type.dtype != DType::kFloat64;
}

}  // namespace

void ComputeExactTails(ir::Model& model) {
  if (!AnyNode(model, HasRoughTails)) return;
  const ValueSet magnified = Flow(model, HandsOnSmallValues).Upstream(InputsWhere(model, Magnifies));
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!HasRoughTails(node) || !magnified.contains(node.output())) return std::nullopt;
    const Expr x{&builder, node.input(0)};
    const Expr exact = node.op == "Sigmoid" ? SigmoidByDefinition(Widened(x)) : Op("Tanh", {Cast(x, DType::kFloat64)});
    return With(Cast(exact, x.dtype()));
  });
}

}  // namespace tsonnx::passes
