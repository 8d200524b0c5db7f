#include "passes/optimize/gemm.h"

#include "tests/harness/graph_fixture.h"

namespace tsonnx::testing {
namespace {

class Gemm : public GraphTest {
 protected:
  std::string FusedLinear(const ir::Dims& input, const ir::Ints& bias) {
    ir::Value* transposed = Emit("Transpose", {Weight("w", {4, 3})}, {{"perm", ir::Ints{1, 0}}});
    Return({Emit("Add", {Weight("b", bias), Emit("MatMul", {Input(input), transposed})})});
    Apply(passes::FuseGemm);
    return Ops();
  }
};

TEST_F(Gemm, TakesTheTransposeAndTheBias) {
  EXPECT_EQ(FusedLinear({n_, 3}, {4}), "Gemm");
  EXPECT_EQ(Producer().Int("transB", 0), 1);
}

TEST_F(Gemm, LeavesABiasThatWidensTheProduct) { EXPECT_EQ(FusedLinear({1, 3}, {5, 4}), "Gemm Add"); }
TEST_F(Gemm, LeavesABatchedProduct) { EXPECT_EQ(FusedLinear({n_, m_, 3}, {4}), "Transpose MatMul Add"); }

}  // namespace
}  // namespace tsonnx::testing
