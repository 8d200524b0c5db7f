// LSTM(x)  =>  LSTM(x, padded to a batch of at least 1)[:batch], and the same for GRU
//
// On a batch of 0, ONNX Runtime aborts the process.

#include <array>

#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

struct BatchedInput {
  size_t index;
  int64_t axis;
};
// The sequence, its lengths, and the two parts of the state.
constexpr auto kBatchedInputs = std::to_array<BatchedInput>({{0, 1}, {4, 0}, {5, 1}, {6, 1}});

bool MayGetEmptyBatch(const ir::Node& node) {
  if (!IsOneOf(node, {"LSTM", "GRU"})) return false;
  const std::optional<Dims>& shape = node.input(0)->type.shape;
  return !shape || Possibly(Equal(shape->at(1), 0));
}

Replacement PadBatch(ir::Node& node, ir::Builder& builder) {
  if (!MayGetEmptyBatch(node)) return std::nullopt;
  const Expr x{&builder, node.input(0)};
  const Expr batch = Op("Shape", {x}, {{"start", 1}, {"end", 2}});
  const Expr amounts = Cast(batch < x.IntList({0, 1}), DType::kInt64);  // none before, and one after a batch of 0
  ir::ValueList inputs = node.inputs;
  for (const auto [index, axis] : kBatchedInputs) {
    const Expr input{&builder, node.input(index)};
    if (input.value != nullptr) inputs[index] = Op("Pad", {input, amounts, input.Like(1), x.IntList({axis})}).value;
  }
  ir::ValueList outputs = builder.EmitMany(node.op, std::move(inputs), node.attributes, node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = Slice({&builder, outputs[i]}, i == 0 ? 2 : 1, x.IntList({0}), batch).value;
    outputs[i]->type = node.outputs[i]->type;
  }
  return outputs;
}

}  // namespace

void PadEmptyBatches(ir::Model& model) {
  if (AnyNode(model, MayGetEmptyBatch)) Rewrite(model, PadBatch);
}

}  // namespace tsonnx::passes
