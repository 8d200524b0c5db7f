#include "passes/optimize/constant_folding.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class ConstantFolding : public GraphTest {
 protected:
  std::string Folded() {
    Apply(passes::FoldConstants);
    return Ops();
  }

  // Makes the running graph read the value.
  void Read(ir::Value* value) { Return({Emit("Mul", {Input({}, value->type.dtype), value})}); }
  ir::Value* Transposed(ir::Value* matrix) { return Emit("Transpose", {matrix}, {{"perm", ir::Ints{1, 0}}}); }
};

TEST_F(ConstantFolding, NamesAResultAfterItsWeight) {
  Read(Emit("Neg", {Emit("Mul", {Float(2), Weight("a", {2})})}));
  Read(Emit("Unsqueeze", {Weight("b", {2}), Ints({0})}));
  EXPECT_EQ(Folded(), "Mul Mul");
  EXPECT_EQ(Producer(0).input(1)->constant, ir::TensorData::FromInts(ir::DType::kFloat32, {2}, ir::Ints{-2, -4}));
  EXPECT_EQ(Producer(0).input(1)->name, "a.folded");
  EXPECT_EQ(Producer(1).input(1)->name, "b");
}

TEST_F(ConstantFolding, WorksInsideALoop) {
  Return(Loop({Input({2})}, [&](const Values& /*carried*/) { return Values{Emit("Neg", {Weight("w", {2})})}; }));
  EXPECT_EQ(Folded(), "Loop");
}

TEST_F(ConstantFolding, LeavesWhatWouldGrowTheFileButFoldsItsInputs) {
  Read(Emit("Expand", {Emit("Neg", {Weight("w", {4})}), Ints({1000, 4})}));
  Read(Emit("Exp", {Emit("ConstantOfShape", {Ints({1000, 1000})})}));
  EXPECT_EQ(Folded(), "Expand Mul ConstantOfShape Exp Mul");
}

TEST_F(ConstantFolding, PassesThroughALargeIntermediate) {
  Read(Emit("ReduceSum", {Emit("Expand", {Float(1), Ints({1000, 1000})})}));
  EXPECT_EQ(Folded(), "Mul");
}

TEST_F(ConstantFolding, NeverStoresATiedWeightTwice) {
  ir::Value* tied = Weight("w", {4, 3});
  Read(tied);
  Read(Transposed(tied));
  EXPECT_EQ(Folded(), "Mul Transpose Mul");
}

TEST_F(ConstantFolding, CutsAWeightIntoItsPieces) {
  ir::Value* packed = Weight("w", {3, 1000});
  for (const int row : {0, 1, 2}) Read(Emit("Gather", {packed, builder_.Int(row)}));
  EXPECT_EQ(Folded(), "Mul Mul Mul");
}

TEST_F(ConstantFolding, LeavesALargeTransposeToTheWriter) {
  Read(Transposed(Weight("w", {100, 100})));
  EXPECT_EQ(Folded(), "Transpose Mul");
}

TEST_F(ConstantFolding, LeavesRandomAndQuantizedValues) {
  Read(Emit("RandomUniformLike", {Weight("w", {2})}));
  Read(Emit("DequantizeLinear", {Weight("q", {2}, ir::DType::kInt8), Float(0.5)}));
  passes::FoldConstants(model_, options_);
  EXPECT_EQ(Ops(), "RandomUniformLike Mul DequantizeLinear Mul");
}

TEST_F(ConstantFolding, LeavesWeightsOnRequest) {
  options_.fold_weights = false;
  Read(Emit("Neg", {Weight("w", {2})}));
  Read(Emit("Abs", {Float(-2)}));
  EXPECT_EQ(Folded(), "Neg Mul Mul");
}

}  // namespace
}  // namespace tsonnx::testing
