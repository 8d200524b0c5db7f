#include "passes/optimize/common_subexpressions.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using CommonSubexpressions = GraphTest;
using passes::EliminateCommonSubexpressions;

TEST_F(CommonSubexpressions, MergesChainsWithEqualAttributes) {
  ir::Value* x = Input({2, 3});
  for (const int axis : {0, 1, 0}) Return({Emit("Softmax", {Emit("Neg", {x})}, {{"axis", axis}})});
  Apply(EliminateCommonSubexpressions);
  EXPECT_EQ(Ops(), "Neg Softmax Softmax");
  EXPECT_EQ(model_.main.outputs[0], model_.main.outputs[2]);
}

TEST_F(CommonSubexpressions, ComputesEachSizeOnce) {
  Return({Size(Input({n_, m_}), 0), Size(Input({m_, n_}), 1), Size(Input({m_}), 0)});
  Apply(EliminateCommonSubexpressions);
  EXPECT_EQ(Ops(), "Shape Shape");
}

TEST_F(CommonSubexpressions, ABranchSeesTheOuterGraphButNotItsSibling) {
  ir::Value* x = Input({3});
  const auto side = [&] { return Values{Emit("Relu", {Emit("Neg", {x})})}; };
  Return({Emit("Neg", {x})});
  Return(If(side, side));
  Return(side());
  Apply(EliminateCommonSubexpressions);
  EXPECT_EQ(Ops(), "Neg Relu Relu If Relu");
}

TEST_F(CommonSubexpressions, MergesEqualConstantsButNoWeights) {
  ir::Value* x = Input({500});
  for (const char* name : {"", "", "a", "b"}) Return({Emit("Add", {x, Weight(name, {500})})});
  Apply(EliminateCommonSubexpressions);
  EXPECT_EQ(Ops(), "Add Add Add");
}

TEST_F(CommonSubexpressions, LeavesRandomNumbers) {
  ir::Value* x = Input({500});
  Return({Emit("RandomUniformLike", {x}), Emit("RandomUniformLike", {x})});
  EliminateCommonSubexpressions(model_);
  EXPECT_EQ(Ops(), "RandomUniformLike RandomUniformLike");
}

}  // namespace
}  // namespace tsonnx::testing
