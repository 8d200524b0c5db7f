#include "passes/optimize/norm_fusion.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class NormFusion : public GraphTest {
 protected:
  std::string FusedRmsNorm(int64_t axis, int opset) {
    ir::Value* x = Input({n_, 4});
    ir::Value* mean = Emit("ReduceMean", {Emit("Mul", {x, x}), Ints({axis})});
    ir::Value* inverse = Emit("Reciprocal", {Emit("Sqrt", {Emit("Add", {mean, Float(0.25)})})});
    Return({Emit("Mul", {Weight("w", {4}), Emit("Mul", {x, inverse})})});
    options_.opset = opset;
    Apply(passes::FuseNorms);
    return Ops();
  }
};

TEST_F(NormFusion, FindsRmsNormWithItsScale) {
  EXPECT_EQ(FusedRmsNorm(-1, 23), "RMSNormalization");
  EXPECT_EQ(Producer().input(1)->name, "w");
  EXPECT_EQ(Producer().Get("epsilon", 0.0F), 0.25F);
}

TEST_F(NormFusion, OnlyDividesAtAnOlderOpset) { EXPECT_EQ(FusedRmsNorm(-1, 22), "Mul ReduceMean Add Sqrt Div Mul"); }
TEST_F(NormFusion, OnlyDividesAlongAnotherAxis) { EXPECT_EQ(FusedRmsNorm(0, 23), "Mul ReduceMean Add Sqrt Div Mul"); }

}  // namespace
}  // namespace tsonnx::testing
