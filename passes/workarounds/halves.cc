// Floor(a * b)  =>  Floor(Squeeze(Concat(Unsqueeze(a * b)))), in float16
//
// ONNX Runtime computes a chain of float16 operators in float32, and rounds only at its end, or for a node that has a
// float16 kernel. One such node between two others is run in float32 too, but several in a row are not. PyTorch rounds
// after each operator, and the difference shows where a reader jumps at some value.
//
// Everywhere else one rounding is as good as another, so when optimising:
// float16(float32(x) * 0.7)  =>  x * float16(0.7)

#include <cmath>

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

bool GivesHalf(const ir::Node& node) {
  return node.outputs.size() == 1 && node.output()->type.is_tensor() && node.output()->type.dtype == DType::kFloat16;
}

bool Jumps(const ir::Node& node, size_t input) {
  if (!ir::IsFloating(node.inputs[input]->type.dtype)) return false;
  if (node.op == "Cast") return !ir::IsFloating(node.output()->type.dtype);
  return IsComparison(node) || IsOneOf(node, {"ArgMax", "ArgMin", "Ceil", "Floor", "IsInf", "Mod", "NonMaxSuppression",
                                              "NonZero", "QuantizeLinear", "Round", "Sign", "TopK", "Unique"});
}

// Whether the result is a half already, however wide the runtime holds it, once the inputs are.
bool IsExact(const ir::Node& node) {
  if (node.op == "Cast") return ir::ByteSize(node.input(0)->type.dtype) == 1;
  return OnlyMoves(node) || !node.subgraphs.empty() ||
         IsOneOf(node, {"Abs", "Ceil", "Clip", "ConstantOfShape", "Floor", "Max", "MaxPool", "Min", "Neg", "ReduceMax",
                        "ReduceMin", "Relu", "Round", "Sign"});
}

bool AreOneOperator(const ir::Node& a, const ir::Node& b) { return a.origin != nullptr && a.origin == b.origin; }

// PyTorch does not round between the steps of one operator either, except to convert an operand.
ValueSet ResultsOfOperators(const ir::Model& model) {
  const auto read = InputsWhere(model, [](const ir::Node& reader, size_t input) {
    const ir::Node* producer = reader.inputs[input]->producer;
    return producer != nullptr && (!AreOneOperator(*producer, reader) || IsExact(reader) || producer->op == "Cast");
  });
  return {read.begin(), read.end()};
}

Expr Rounded(Expr x) {
  const Expr first = x.IntList({0});
  return Op("Squeeze", {Op("Concat", {Op("Unsqueeze", {x, first})}, {{"axis", 0}}), first});
}

void NarrowScaling(ir::Node& cast, ir::Builder& builder) {
  constexpr double kSmallestNormalHalf = 0x1p-14;
  const ir::Node* scaling = cast.op == "Cast" ? cast.input(0)->producer : nullptr;
  if (scaling == nullptr || !IsOneOf(*scaling, {"Mul", "Div"}) || !AreOneOperator(*scaling, cast)) return;
  const ir::Node* widening = ProducedBy(scaling->input(0), "Cast");
  const double number = HasRank(scaling->input(1), 0) ? ConstantScalar(scaling->input(1)).value_or(0) : 0;
  const bool fits = std::abs(number) >= kSmallestNormalHalf && std::abs(number) <= ir::Highest(DType::kFloat16);
  if (widening == nullptr || widening->input(0)->type.dtype != DType::kFloat16 || !fits) return;
  Become(cast, scaling->op, {widening->input(0), builder.Number(number, DType::kFloat16)});
}

}  // namespace

void RoundHalves(ir::Model& model, const Options& options) {
  if (!AnyNode(model, GivesHalf)) return;
  const ValueSet decisive = Flow(model, ReachesUnmixed).Upstream(InputsWhere(model, Jumps));
  const ValueSet results = ResultsOfOperators(model);
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!GivesHalf(node)) return std::nullopt;
    if (!decisive.contains(node.output())) {
      if (options.optimize) NarrowScaling(node, builder);
      return std::nullopt;
    }
    if (IsExact(node) || !results.contains(node.output())) return std::nullopt;
    if (options.target.Has(Fault::kNarrowKernels))
      options.target.Refuse("does not round float16, and a step here would show that", "compute this part in float32");
    return With(
        Rounded({&builder, builder.EmitTyped(node.op, node.inputs, node.attributes, {node.output()->type})[0]}));
  });
}

}  // namespace tsonnx::passes
