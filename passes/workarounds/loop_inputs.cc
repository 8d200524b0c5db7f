// Loop(x), where x grows  =>  Loop(Pad(x, by a zero that is known only at run time))
//
// OpenVINO compiles a body for the sizes that it can see on the first trip.

#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

// int64[1], and 0 for any data, which no optimiser knows.
std::optional<Expr> OpaqueZero(ir::Builder& builder) {
  const ir::ValueList& inputs = builder.model().main.inputs;
  const auto tensor = std::ranges::find_if(inputs, [](const ir::Value* input) { return input->type.is_tensor(); });
  if (tensor == inputs.end()) return std::nullopt;
  const Expr x{&builder, *tensor};
  const Expr first = Slice(Op("Reshape", {x, x.IntList({-1})}), 0, x.IntList({0}), x.IntList({1}));
  const Expr count = Op("ReduceSum", {Cast(Cast(first, DType::kBool), DType::kFloat32)});
  return Cast(count > 1, DType::kInt64);
}

}  // namespace

void HideSizesOfLoopInputs(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& builder) -> Replacement {
    for (size_t i = 2; node.op == "Loop" && i < node.inputs.size(); ++i) {
      const Expr first{&builder, node.inputs[i]};
      const ir::Type& carried = node.subgraphs.front()->inputs[i]->type;
      if (!carried.is_tensor() || !carried.shape || !first.shape() || first.shape() == carried.shape) continue;
      const std::optional<Expr> zero = OpaqueZero(builder);
      Ints may_change(2 * carried.shape->size(), 0);
      for (size_t axis = 0; axis < carried.shape->size(); ++axis)
        may_change[axis] = first.shape()->at(axis) != carried.shape->at(axis) ? 1 : 0;
      if (zero) node.inputs[i] = Op("Pad", {first, first.IntList(may_change) * *zero}).value;
    }
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
