// f(x), of shape [2, 0]  =>  a constant of shape [2, 0]
// Expand(x, [0, 3])  =>  Expand(x[:0], [0, 3])

#include "passes/prepare/empty_tensors.h"

#include <algorithm>

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

// An input that has just become an empty constant says more than the node's type does.
ir::Type TypeByNow(const ir::Node& node, ir::Builder& builder) {
  const auto is_settled = [](const ir::Value* input) {
    return input != nullptr && input->constant && IsEmpty(input->type);
  };
  if (IsEmpty(node.output()->type) || !(OnlyMoves(node) || node.op == "Cast") ||
      std::ranges::none_of(node.inputs, is_settled))
    return node.output()->type;
  return builder.Emit(node.op, node.inputs, node.attributes)->type;
}

// Once the input is sliced to nothing, it does no harm if the Expand is dropped.
void SliceBeforeExpand(ir::Node& expand, ir::Builder& builder) {
  const std::optional<ir::Ints> target = ConstantInts(expand.input(1));
  const std::optional<ir::Dims>& shape = expand.input(0)->type.shape;
  if (!target || !shape) return;
  ir::Ints axes;
  for (int64_t axis = -std::min(std::ssize(*target), std::ssize(*shape)); axis < 0; ++axis) {
    if (target->end()[axis] == 0) axes.push_back(axis);
  }
  if (axes.empty()) return;
  ir::Value* zeros = builder.IntList(ir::Ints(axes.size(), 0));
  expand.inputs.front() = builder.Emit("Slice", {expand.input(0), zeros, zeros, builder.IntList(axes)});
}

// With nothing to compute, all that is left of arithmetic is its broadcasting.
void OnlyBroadcast(ir::Node& arithmetic, ir::Builder& builder) {
  for (const auto [x, other] : EitherOrder(arithmetic)) {
    if (other->constant && IsEmpty(other->type))
      return Become(arithmetic, "Expand", {other, builder.Emit("Shape", {x})});
  }
}

Replacement Settle(ir::Node& node, ir::Builder& builder) {
  if (node.op == "NonZero" && (IsEmpty(node.input(0)->type) || IsFilledWith(node.input(0), 0))) {
    return ir::ValueList{
        builder.Constant(ir::TensorData::FromInts(ir::DType::kInt64, {node.input(0)->type.declared_rank(), 0}, {}))};
  }
  if (node.outputs.size() != 1) return std::nullopt;
  const ir::Type type = TypeByNow(node, builder);
  if (!IsEmpty(type)) return std::nullopt;
  if (const std::optional<ir::Ints> shape = ir::Known(type.shape.value())) {
    return ir::ValueList{builder.Constant(ir::TensorData::FromInts(type.dtype, *shape, {}))};
  }
  if (node.op == "Expand") SliceBeforeExpand(node, builder);
  if (node.op == "Add" || node.op == "Sub" || node.op == "Mul" || node.op == "Div") OnlyBroadcast(node, builder);
  return std::nullopt;
}

}  // namespace

void SettleEmptyTensors(ir::Model& model) { Rewrite(model, Settle); }

}  // namespace tsonnx::passes
