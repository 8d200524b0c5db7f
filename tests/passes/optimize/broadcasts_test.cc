#include "passes/optimize/broadcasts.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using Broadcasts = GraphTest;

TEST_F(Broadcasts, GoOnlyWhereAnotherOperandHasTheSize) {
  ir::Value* wide = Emit("Expand", {Input({1, 3}), Ints({4, 3})});
  Return({Emit("Add", {wide, Input({4, 1})}), Emit("Mul", {wide, wide}), Emit("Sub", {wide, Input({3})})});
  Apply(passes::RemoveExplicitBroadcasts);
  EXPECT_THAT(Producer(0).inputs, ::testing::Not(::testing::Contains(wide)));
  EXPECT_THAT(Producer(1).inputs, ::testing::Contains(wide));
  EXPECT_THAT(Producer(2).inputs, ::testing::Contains(wide));
}

}  // namespace
}  // namespace tsonnx::testing
