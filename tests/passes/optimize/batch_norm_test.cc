#include "passes/optimize/batch_norm.h"

#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

class BatchNormFolding : public GraphTest {
 protected:
  ir::Value* Normalized(ir::Value* x) {
    return Emit("BatchNormalization",
                {x, Weight("bn.weight", {4}), Weight("bn.bias", {4}), Weight("bn.mean", {4}), Weight("bn.var", {4})});
  }

  std::string Exported() {
    Apply(passes::RunPipeline);
    return Ops();
  }

  ir::Value* x_ = Input({n_, 2, 9});
  ir::Value* weight_ = Weight("conv.weight", {4, 2, 3});
};

TEST_F(BatchNormFolding, KeepsTheNamesOfWeightAndBias) {
  Return({Normalized(Emit("Conv", {x_, weight_}))});
  EXPECT_EQ(Exported(), "Conv");
  EXPECT_THAT(Parse(BytesOf(model_)).initializers, ::testing::ElementsAre("conv.weight", "bn.bias"));
}

TEST_F(BatchNormFolding, LeavesATiedWeight) {
  Return({Normalized(Emit("Conv", {x_, weight_})), weight_});
  EXPECT_EQ(Exported(), "Conv BatchNormalization");
}

TEST_F(BatchNormFolding, LeavesAConvolutionThatIsUsedElsewhere) {
  ir::Value* convolved = Emit("Conv", {x_, weight_});
  Return({Normalized(convolved), convolved});
  EXPECT_EQ(Exported(), "Conv BatchNormalization");
}

TEST_F(BatchNormFolding, LeavesAFactorAlongAnotherAxis) {
  Return({Emit("Mul", {Emit("Conv", {Input({n_, 2, 6}), weight_}), Weight("by_position", {4})})});
  Apply(passes::FoldBatchNorm);
  EXPECT_EQ(Ops(), "Conv Mul");
}

TEST_F(BatchNormFolding, LeavesWeightsOnRequest) {
  options_.fold_weights = false;
  Return({Normalized(Emit("Conv", {x_, weight_}))});
  EXPECT_EQ(Exported(), "Conv BatchNormalization");
}

TEST_F(BatchNormFolding, MovesNoConvolutionIntoALoop) {
  ir::Value* convolved = Emit("Conv", {x_, weight_});
  Return(Loop({Input({n_, 4, 7})},
              [&](const Values& carried) { return Values{Emit("Mul", {carried[0], Normalized(convolved)})}; }));
  EXPECT_THAT(Exported(), ::testing::HasSubstr("Conv BatchNormalization"));
}

TEST_F(BatchNormFolding, WorksInsideALoop) {
  Return(Loop({Input({n_, 4, 7})}, [&](const Values& carried) {
    return Values{Normalized(Emit("Conv", {carried[0], Weight("w", {4, 4, 1})}))};
  }));
  EXPECT_EQ(Exported(), "Conv Loop");
}

}  // namespace
}  // namespace tsonnx::testing
