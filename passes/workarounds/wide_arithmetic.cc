// OpenVINO holds int64 as int32 and float64 as float32, and divides and reduces integers in float32. Sizes, indices and
// intermediate sums do with that. Arithmetic on the caller's wide numbers does not, and is refused.

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

using enum ir::DType;

bool IsWideInteger(const ir::Value* value) { return value->type.dtype == kInt64 || value->type.dtype == kUInt64; }

// Indices, sizes and the entries of a table are not the input's numbers.
bool CarriesIntegers(const ir::Node& node, size_t input) {
  if (!ir::IsInteger(node.inputs[input]->type.dtype) || !ir::IsInteger(node.output()->type.dtype)) return false;
  if (IsOneOf(node, {"ArgMax", "ArgMin", "NonZero", "Shape", "Size"})) return false;
  return input == 0 || !OnlyMoves(node) || IsOneOf(node, {"Concat", "Where"});
}

bool Computes(const ir::Node& node) {
  return !node.outputs.empty() && IsWideInteger(node.output()) &&
         (node.op.starts_with("Bit") ||
          IsOneOf(node, {"Add", "CumSum", "Div", "MatMul", "Mod", "Mul", "Pow", "ReduceProd", "ReduceSum", "Sub"}));
}

bool RoundsIntegers(const ir::Node& node) {
  return IsOneOf(node, {"BitShift", "Div", "Einsum", "MatMul", "Mod", "ReduceL1", "ReduceMax", "ReduceMin",
                        "ReduceProd", "ReduceSum"}) &&
         ir::IsInteger(node.output()->type.dtype) && ir::ByteSize(node.output()->type.dtype) >= 4;
}

// As by x.double(), and not to help some operator.
bool IsAskedFor(const ir::Node& cast) {
  return cast.op == "Cast" && cast.origin != nullptr && ir::IsFloating(cast.input(0)->type.dtype) &&
         (cast.origin->op == "aten::to" || cast.origin->op == "aten::_to_copy" || cast.origin->op == "aten::type_as");
}

bool IsFloat64Data(const ir::Value* value) { return value->type.dtype == kFloat64 && !HasRank(value, 0); }

bool HasWideConstant(const ir::Node& node) {
  return std::ranges::any_of(node.inputs, [](const ir::Value* input) {
    const auto is_wide = [](int64_t number) { return number < INT32_MIN || number > INT32_MAX; };
    return input != nullptr && input->constant && IsWideInteger(input) &&
           std::ranges::any_of(input->constant->ToInts(), is_wide);
  });
}

}  // namespace

void RefuseWideArithmetic(ir::Model& model, const Options& options) {
  const Flow flow(model, CarriesIntegers);
  std::vector<const ir::Value*> data;
  for (const ir::Value* input : model.main.inputs) {
    if (ir::IsInteger(input->type.dtype) && ir::ByteSize(input->type.dtype) >= 4) data.push_back(input);
  }
  const ValueSet from_data = flow.Downstream(std::move(data));
  const ValueSet shown = flow.Upstream({model.main.outputs.begin(), model.main.outputs.end()});
  Rewrite(model, [&](ir::Node& node, ir::Builder& /*builder*/) -> Replacement {
    const bool shows_data = !node.outputs.empty() && from_data.contains(node.output()) && shown.contains(node.output());
    if (shows_data && RoundsIntegers(node)) {
      options.target.Refuse(absl::StrCat("computes ", node.op, " of integers in float32"),
                            "use float32 if the values are below 2^24");
    }
    if (Computes(node) && (shows_data || HasWideConstant(node))) {
      options.target.Refuse(absl::StrCat("computes ", node.op, " of int64 in 32 bits"), "use int32 if the values fit");
    }
    const auto is_wide_input = [](const ir::Value* x) {
      return x != nullptr && IsFloat64Data(x) && (x->producer == nullptr ? !x->name.empty() : IsAskedFor(*x->producer));
    };
    if (!IsOneOf(node, {"Cast", "Shape", "Size"}) && std::ranges::any_of(node.inputs, is_wide_input)) {
      options.target.Refuse(absl::StrCat("computes ", node.op, " of float64 in float32"),
                            "keep the model and its inputs in float32");
    }
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
