#include "passes/prepare/empty_tensors.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using EmptyTensors = GraphTest;

TEST_F(EmptyTensors, OfKnownShapeBecomeConstants) {
  Return({Emit("Neg", {Input({2, 0})}), Emit("Abs", {Input({n_, 0})})});
  Apply(passes::SettleEmptyTensors);
  EXPECT_EQ(Ops(), "Abs");
  EXPECT_EQ(model_.main.outputs[0]->constant, Weight("", {2, 0})->constant);
}

TEST_F(EmptyTensors, AreSlicedOnlyAlongTheAxesThatExpandEmpties) {
  ir::Value* x = Input({1, n_});
  Return({Emit("Expand", {x, Ints({0, 1})}), Emit("Expand", {x, Ints({0, 2, 1})})});
  Apply(passes::SettleEmptyTensors);
  EXPECT_EQ(Ops(), "Slice Expand Expand");
  EXPECT_EQ(Producer().input(0)->type.shape, (ir::Dims{0, n_}));
}

}  // namespace
}  // namespace tsonnx::testing
