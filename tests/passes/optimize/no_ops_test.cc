#include "passes/optimize/no_ops.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

using ir::DType;

class NoOps : public GraphTest {
 protected:
  std::string Remaining() {
    Apply(passes::RemoveNoOps);
    return Ops();
  }

  ir::Value* ThereAndBack(DType dtype, DType between) {
    return Emit("Cast", {Emit("Cast", {Input({n_}, dtype)}, {{"to", between}})}, {{"to", dtype}});
  }

  ir::Value* x_ = Input({n_, 3});
};

TEST_F(NoOps, RemovesWhatChangesNothing) {
  Return({Emit("Mul", {Float(1), x_}), Emit("Div", {x_, Float(1)}), Emit("Sub", {x_, Float(0)}),
          Emit("Neg", {Emit("Neg", {x_})}), Emit("Expand", {x_, Ints({1, 3})}), Emit("Pad", {x_, Ints({0, 0, 0, 0})}),
          Emit("Slice", {x_, Ints({0}), Ints({9}), Ints({1})}), Emit("Concat", {x_}, {{"axis", 0}})});
  EXPECT_EQ(Remaining(), "");
}

TEST_F(NoOps, KeepsWhatOnlyKeepsTheShape) {
  Return({Emit("Pad", {x_, Ints({0, 1, 0, -1})}), Emit("Slice", {x_, Ints({-1}), Ints({-9}), Ints({1}), Ints({-1})}),
          Emit("Add", {x_, Float(0)})});
  EXPECT_EQ(Remaining(), "Pad Slice Add");
}

TEST_F(NoOps, KeepsANeutralOperandThatBroadcasts) {
  Return({Emit("Mul", {Input({}, DType::kInt64), Ints({1, 1})})});
  EXPECT_EQ(Remaining(), "Mul");
}

TEST_F(NoOps, RemovesCastsThatLoseNothing) {
  Return({ThereAndBack(DType::kFloat16, DType::kFloat32), ThereAndBack(DType::kBool, DType::kInt8),
          ThereAndBack(DType::kUInt8, DType::kInt16), ThereAndBack(DType::kInt32, DType::kFloat64)});
  EXPECT_EQ(Remaining(), "");
}

TEST_F(NoOps, KeepsCastsThatRound) {
  Return({ThereAndBack(DType::kInt32, DType::kFloat32), ThereAndBack(DType::kFloat32, DType::kInt64)});
  EXPECT_EQ(Remaining(), "Cast Cast Cast Cast");
}

TEST_F(NoOps, DropsAZeroBias) {
  ir::Value* bias = builder_.Weight(ir::TensorData::FromInts(DType::kFloat32, {2}, ir::Ints{0, 0}), "bias");
  Return({Emit("Add", {Emit("MatMul", {x_, Weight("w", {3, 2})}), bias})});
  options_.fold_weights = false;
  EXPECT_EQ(Remaining(), "MatMul Add");
  options_.fold_weights = true;
  EXPECT_EQ(Remaining(), "MatMul");
}

}  // namespace
}  // namespace tsonnx::testing
