#include "passes/workarounds/workarounds.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

// On inputs that the runtime gets right, each workaround changes nothing. tests/passes/workarounds/programs_test.cc has
// the other inputs.
using Workarounds = GraphTest;
using ir::DType;
using ::testing::HasSubstr;

TEST_F(Workarounds, CentreRawFeaturesOnly) {
  ir::Value* x = Input({n_, 8});
  ir::Value* norm = Emit("LayerNormalization", {x, Weight("scale", {8})});
  Return({Emit("LayerNormalization", {Emit("Relu", {norm}), Weight("next", {8})})});
  Apply(passes::CentreLayerNorms);
  EXPECT_EQ(Ops(), "ReduceMean Sub LayerNormalization Relu LayerNormalization");
}

TEST_F(Workarounds, FollowATailThroughALoop) {
  const Values halved = Loop({Emit("Sigmoid", {Input({n_})})},
                             [&](const Values& carried) { return Values{Emit("Mul", {carried[0], Float(0.5)})}; });
  Return({Emit("Log", halved), Emit("Tanh", {Input({n_})})});
  Apply(passes::ComputeExactTails);
  EXPECT_EQ(Ops(), "Neg Exp Add Reciprocal Mul Loop Log Tanh");
}

TEST_F(Workarounds, PoolTwiceWhatMayNotBeFinite) {
  Return({Emit("MaxPool", {Input({n_, 2, 4})}, {{"kernel_shape", ir::Ints{2}}})});
  Apply(passes::KeepNonFiniteThroughMaxPools);
  EXPECT_THAT(Ops(), HasSubstr("MaxPool MaxPool"));
}

TEST_F(Workarounds, PadABatchThatMayBeEmpty) {
  const Values inputs = {Input({2, m_, 2}), Weight("w", {1, 3, 2}), Weight("r", {1, 3, 1})};
  Return(builder_.EmitMany("GRU", inputs, {{"hidden_size", 1}}, 2));
  Apply(passes::PadEmptyBatches);
  EXPECT_THAT(Ops(), HasSubstr("Pad GRU Slice Slice"));
}

TEST_F(Workarounds, AddOnlyZerosToARecurrenceOfNumbers) {
  const Values inputs = {Input({2, m_, 2}), Weight("w", {1, 3, 2}), Weight("r", {1, 3, 1})};
  Return(builder_.EmitMany("GRU", inputs, {{"hidden_size", 1}}, 2));
  Apply(passes::KeepNaNThroughRecurrences);
  EXPECT_THAT(Ops(), HasSubstr("GRU Add Add"));
}

TEST_F(Workarounds, RoundHalvesBeforeAJumpOnly) {
  ir::Value* x = Input({n_}, DType::kFloat16);
  Return({Emit("Sign", {Emit("Mul", {x, x})}), Emit("Exp", {Emit("Add", {x, x})})});
  Apply(passes::RoundHalves);
  EXPECT_EQ(Ops(), "Mul Unsqueeze Concat Squeeze Sign Add Exp");
}

TEST_F(Workarounds, ShareNoInt8ConstantBetweenLayers) {
  ir::Value* zero = builder_.Number(0, DType::kInt8);
  ir::Value* tied = Weight("tied", {2, 2}, DType::kInt8);
  for (ir::Value* weight : {tied, tied, Weight("a", {2, 2}, DType::kInt8), Weight("b", {2, 2}, DType::kInt8)}) {
    Return({Emit("MatMulInteger", {Input({m_, 2}, DType::kUInt8), weight, nullptr, zero})});
  }
  Apply(passes::ShiftSharedInt8Weights);
  Apply(passes::CopySharedZeroPoints);
  EXPECT_EQ(Producer(0).input(1)->type.dtype, DType::kUInt8);
  EXPECT_EQ(Producer(2).input(1)->type.dtype, DType::kInt8);
  EXPECT_NE(Producer(2).input(3), Producer(3).input(3));
}

}  // namespace
}  // namespace tsonnx::testing
