// Relu(x)  =>  Where(IsNaN(x), x, Relu(x))
//
// OpenVINO's kernels that pick the larger of two numbers pass over a NaN, and some over an infinity.

#include <limits>

#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/non_finite.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

bool Orders(const ir::Node& node) {
  if (node.input(0) == nullptr || !ir::IsFloating(node.input(0)->type.dtype)) return false;
  if (node.op == "LeakyRelu") return node.Get("alpha", 1.0F) == 0;
  return IsOneOf(node, {"Celu", "Clip", "Exp", "HardSigmoid", "Max", "Min", "ReduceMax", "ReduceMin", "Relu"});
}

Expr Infinity(Expr like, bool is_positive) {
  return like.Like((is_positive ? 1 : -1) * std::numeric_limits<double>::infinity());
}

// The kernel starts from a finite number.
Expr ExactExtreme(const ir::Node& node, Expr result, std::vector<Expr> inputs) {
  const Expr start = Infinity(result, node.op == "ReduceMin");
  inputs.front() = Cast(Op("Not", {Eq(inputs.front(), start)}), DType::kInt32);
  return Where(Op("ReduceMax", inputs, node.attributes) < 1, start, result);
}

Expr Mended(const ir::Node& node, ir::Builder& builder, const ValueSet& non_finite) {
  std::vector<Expr> inputs;
  for (ir::Value* input : node.inputs) inputs.emplace_back(&builder, input);
  std::vector<Expr> given = inputs;
  if (node.op == "Clip") {  // a bound that is left out would be finite
    given.resize(3, {&builder, nullptr});
    for (const size_t i : {1, 2}) given[i] = given[i].value != nullptr ? given[i] : Infinity(given[0], i == 2);
  }
  Expr result =
      node.op == "Clip" ? Op("Min", {Op("Max", {given[0], given[1]}), given[2]}) : Op(node.op, given, node.attributes);
  if (node.op.starts_with("Reduce")) return ExactExtreme(node, result, inputs);
  for (const Expr x : inputs) {
    if (non_finite.contains(x.value)) result = Where(Op("IsNaN", {x}), x, result);
  }
  return result;
}

}  // namespace

void KeepNonFiniteThroughOrderings(ir::Model& model) {
  if (!AnyNode(model, Orders)) return;
  ValueSet non_finite = MayBeNonFinite(model, Orders, LearnedLayers::kPropagate);
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!Orders(node) || !non_finite.contains(node.output())) return std::nullopt;
    const Expr result = Mended(node, builder, non_finite);
    non_finite.insert(result.value);
    return With(result);
  });
}

}  // namespace tsonnx::passes
