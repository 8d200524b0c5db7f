// Log(Sigmoid(x))  =>  Log(1 / (1 + Exp(-x)))
// Sqrt(1 - Tanh(x))  =>  Sqrt(1 - float32(Tanh(float64(x))))
// Sqrt(1 - GRU(x))  =>  Sqrt(1 - Clip(GRU(x), -1, 1))
//
// ONNX Runtime's Sigmoid and Tanh are right to about 2e-7 in absolute terms only: the first is 0 below -18, and both
// may pass 1. That shows only where a later node magnifies a small difference.

#include <algorithm>
#include <cmath>
#include <span>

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

// Any other factor is taken to be of the size of the model's other values.
bool MayBeHuge(const ir::Value& factor) {
  if (const std::optional<double> number = ConstantScalar(&factor)) return std::abs(*number) >= kHarmlessFactor;
  return factor.producer != nullptr && IsOneOf(*factor.producer, {"Cosh", "Exp", "Reciprocal", "Sinh"});
}

bool Magnifies(const ir::Node& node, size_t input) {
  const auto other = [&] { return ConstantScalar(node.input(1 - input)); };
  if (node.op == "Mul") return MayBeHuge(*node.input(1 - input));
  if (node.op == "Div") return input == 1 || std::abs(other().value_or(0)) * kHarmlessFactor < 1;
  if (IsComparison(node)) return !IsFarFromTails(other());
  if (input != 0) return false;
  if (node.op == "Pow") return other() < 1 || *other() != std::floor(*other());
  if (node.op == "LpNormalization") return true;
  if (node.op.ends_with("Normalization")) return node.Get("epsilon", 1e-5F) * kHarmlessFactor * kHarmlessFactor < 0.5;
  if (node.op == "Cast") return !ir::IsFloating(node.output()->type.dtype);
  return IsOneOf(node, {"Acos", "Acosh", "ArgMax", "ArgMin", "Asin", "Atanh", "Ceil", "Floor", "Log", "Mod", "NonZero",
                        "Reciprocal", "ReduceLogSum", "Sign", "Sqrt", "TopK", "Unique"});
}

// After these a small difference is small beside the result too.
bool HandsOnSmallValues(const ir::Node& node, size_t input) {
  return ReachesUnmixed(node, input) && !IsOneOf(node, {"Exp", "LogSoftmax", "Sigmoid", "Softmax"});
}

bool HasRoughTails(const ir::Node& node) {
  return IsOneOf(node, {"Sigmoid", "Tanh"}) && node.output()->type.dtype != DType::kFloat64;
}

// Whether PyTorch's hidden state stays in [-1, 1]. A GRU hands on part of the state that it is given.
bool IsBoundedRecurrence(const ir::Node& node) {
  if (node.op == "RNN") return node.Find<std::vector<std::string>>("activations") == nullptr;
  return node.op == "LSTM" || (node.op == "GRU" && node.input(5) == nullptr);
}

Replacement ClipHiddenState(const ir::Node& node, ir::Builder& builder, const ValueSet& magnified) {
  constexpr size_t kHiddenOutputs = 2;  // every step's and the last; an LSTM's cell follows
  const auto hidden = std::span(node.outputs).first(std::min(node.outputs.size(), kHiddenOutputs));
  if (std::ranges::none_of(hidden, [&](const ir::Value* output) { return magnified.contains(output); }))
    return std::nullopt;
  ir::ValueList outputs = builder.EmitMany(node.op, node.inputs, node.attributes, node.outputs.size());
  for (size_t i = 0; i < hidden.size(); ++i) {
    const Expr state{&builder, outputs[i]};
    if (magnified.contains(hidden[i])) outputs[i] = Op("Clip", {state, state.Like(-1), state.Like(1)}).value;
  }
  return outputs;
}

}  // namespace

void ComputeExactTails(ir::Model& model) {
  if (!AnyNode(model, HasRoughTails) && !AnyNode(model, IsBoundedRecurrence)) return;
  const ValueSet magnified = Flow(model, HandsOnSmallValues).Upstream(InputsWhere(model, Magnifies));
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (IsBoundedRecurrence(node)) return ClipHiddenState(node, builder, magnified);
    if (!HasRoughTails(node) || !magnified.contains(node.output())) return std::nullopt;
    const Expr x{&builder, node.input(0)};
    const Expr exact = node.op == "Sigmoid" ? SigmoidByDefinition(Widened(x)) : Op("Tanh", {Cast(x, DType::kFloat64)});
    return With(Cast(exact, x.dtype()));
  });
}

}  // namespace tsonnx::passes
