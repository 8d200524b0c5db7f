#include "passes/prepare/dead_code.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using DeadCode = GraphTest;

TEST_F(DeadCode, RemovesUnusedNodesButNoInput) {
  Emit("Relu", {Emit("Abs", {Input({3})})});
  Return({Emit("Neg", {Input({3})})});
  Apply(passes::EliminateDeadCode);
  EXPECT_EQ(Ops(), "Neg");
  EXPECT_EQ(model_.main.inputs.size(), 2);
}

TEST_F(DeadCode, RemovesAnUnusedOutputOfIf) {
  ir::Value* x = Input({3});
  ir::Value* only_for_the_first = Emit("Abs", {x});
  Return({If([&] { return Values{only_for_the_first, Emit("Neg", {x})}; },
             [&] { return Values{Emit("Relu", {x}), x}; })[1]});
  Apply(passes::EliminateDeadCode);
  EXPECT_EQ(Ops(), "Neg If");
  EXPECT_EQ(Producer().outputs.size(), 1);
}

TEST_F(DeadCode, KeepsOnlyTheCarriedValuesThatReachAnOutput) {
  ir::Value* x = Input({3});
  Return({Loop({Emit("Exp", {x}), x, x}, [&](const Values& carried) {
    return Values{Emit("Relu", {carried[0]}), Emit("Neg", {carried[2]}), Emit("Abs", {carried[2]})};
  })[1]});
  Apply(passes::EliminateDeadCode);
  EXPECT_EQ(Ops(), "Neg Abs Loop");
  EXPECT_EQ(Producer().inputs.size(), 4);
  EXPECT_EQ(Producer().outputs.size(), 2);
}

}  // namespace
}  // namespace tsonnx::testing
