#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

TEST(Linear, IsGemmForAMatrix) {
  const std::vector<std::string> inputs = {"x:float32[n,3]", "w:const float32[4,3]", "b:const float32[4]"};
  EXPECT_TRUE(MatchesTorch("torch.linear(x, w, b), torch.linear(x, w)", inputs));
  EXPECT_EQ(ExportOf("torch.linear(x, w, b)", inputs).ops, Ops{"Gemm"});
}

TEST(Linear, IsMatMulAndAddForOtherRanks) {
  const std::vector<std::string> inputs = {"x:float32[n,t,3]", "w:const float32[4,3]", "b:const float32[4]"};
  EXPECT_TRUE(MatchesTorch("torch.linear(x, w, b), torch.linear(b, w.t()), torch.linear(x, w[0])", inputs));
  EXPECT_EQ(ExportOf("torch.linear(x, w, b)", inputs).ops, (Ops{"MatMul", "Add"}));
}

TEST(MatrixProduct, TakesVectorsAndEmptyOperands) {
  EXPECT_TRUE(MatchesTorch("x @ v, v @ y, v.dot(v), m.mv(v), m.mm(m.t()), x.bmm(y), m @ y, x @ m.t()",
                           {"x:float32[b,n,k]", "y:float32[b,k,2]", "m:float32[n,k]", "v:float32[k]"}));
}

TEST(MatrixProduct, BroadcastsBatches) {
  EXPECT_TRUE(MatchesTorch("x @ y", {"x:float32[a,1,2,k]", "y:float32[b,k,3]"}));
}

TEST(MatrixProduct, ClearsTheWholeBatchForAnEmptyInnerAxis) {
  EXPECT_TRUE(MatchesTorch("x @ x.transpose(1, 2)", {"x:float32[4,5,k]"}, {.sizes = {{3}, {0}}}));
  EXPECT_EQ(ExportOf("w @ v", {"w:float32[b,n,n]", "v:float32[b,n,3]"}).ops, Ops{"MatMul"});
}

TEST(MatrixProduct, IsExactInInt64) {
  EXPECT_TRUE(MatchesTorch("x @ y, torch.linear(x, y, y[0]), x.inner(y), y.addmm(y, y, beta=2, alpha=3)",
                           {"x:int64[n,2] = 9007199254740993, 3, -1", "y:int64[2,2] in -3..3"}));
}

TEST(MatrixProduct, TakesComplexOperands) {
  EXPECT_TRUE(MatchesTorch("x @ x.t(), v.vdot(x.sum(0)), torch.linalg_vecdot(x, v), torch.linear(x, v[None], v[:1])",
                           {"x:complex64[n,3]", "v:complex64[3]"}));
}

TEST(MatrixProduct, WidensInt8) {
  EXPECT_TRUE(MatchesTorch("torch._int_mm(x, y)", {"x:int8[n,8] in -9..9", "y:int8[8,8] in -9..9"}));
}

TEST(MatrixProduct, RefusesMixedDtypes) {
  EXPECT_TRUE(IsRefused("x @ y", {"x:float32[2,2]", "y:float64[2,2]"}, "same dtype"));
}

TEST(MatrixProduct, OfAChain) {
  EXPECT_TRUE(MatchesTorch("torch.linalg_multi_dot([v, x, x.t(), v]), torch.chain_matmul([x, x.t(), x])",
                           {"x:float32[n,k]", "v:float32[n]"}));
}

TEST(TensorDot, ContractsAnyAxesAndBroadcastsSizeOne) {
  EXPECT_TRUE(MatchesTorch("torch.tensordot(x, y, [2, 0], [0, -1]), torch.tensordot(x, y, [1], [1]), x.inner(x)",
                           {"x:float32[n,1,k]", "y:float32[k,3,n]"}));
}

TEST(OuterProducts, Promote) {
  EXPECT_TRUE(MatchesTorch("i.outer(v), v.addr(i, v, beta=2, alpha=-1), i.kron(m), m.kron(m)",
                           {"i:int64[n]", "v:float32[k]", "m:float32[2,k]"}));
}

TEST(Cross, FindsItsAxis) {
  EXPECT_TRUE(
      MatchesTorch("x.cross(y), torch.linalg_cross(x, y[:1], dim=1)", {"x:float32[2,3,n]", "y:float32[2,3,n]"}));
  EXPECT_TRUE(MatchesTorch("x.cross(y)", {"x:float32[n,3]", "y:float32[n,3]"}, {.sizes = {{2}, {3}}}));
}

TEST(AddProduct, ScalesBothTerms) {
  EXPECT_TRUE(
      MatchesTorch("c.addmm(m, m.t(), beta=0.5), c.addmm(m, m.t(), alpha=2), c.addmv(m, m.sum(0)), "
                   "c.baddbmm(x, x.transpose(1, 2), alpha=0.3), c.addbmm(x, x.transpose(1, 2), beta=2)",
                   {"c:float32[n]", "m:float32[n,k]", "x:float32[b,n,k]"}));
}

TEST(AddProduct, IgnoresNaNWhenBetaIsZero) {
  EXPECT_TRUE(MatchesTorch("c.addmm(m, m, beta=0), c.addmm(m, m, beta=k)",
                           {"c:float32[2] = nan, 1", "m:float32[2,2]", "k:int in 0..1"}));
}

TEST(Bilinear, TakesLeadingAxes) {
  EXPECT_TRUE(MatchesTorch("torch.bilinear(x, y, w, b), torch.bilinear(x[0], y[0], w, None)",
                           {"x:float32[2,n,3]", "y:float32[2,n,4]", "w:float32[5,3,4]", "b:float32[5]"}));
}

TEST(Addmm, AppliesAnActivation) {
  for (const std::string dtype : {"float32", "float64"}) {
    EXPECT_TRUE(
        MatchesTorch("torch._addmm_activation(c, a, b), torch._addmm_activation(c, a, b, beta=2, use_gelu=True)",
                     {"c:" + dtype + "[4]", "a:" + dtype + "[n,3]", "b:" + dtype + "[3,4]"}));
  }
}

TEST(MatMul, BroadcastsABatchOfOneAgainstNone) {
  EXPECT_TRUE(MatchesTorch("a @ b", {"a:float32[n,2,3]", "b:float32[m,3,4]"},
                           {.sizes = {{2, 2}, {1, 0}, {0, 1}, {1, 3}, {3, 1}}}));
  EXPECT_EQ(ExportOf("torch.bmm(a, b)", {"a:float32[n,2,3]", "b:float32[m,3,4]"}).ops,
            std::vector<std::string>{"MatMul"});
}

}  // namespace
}  // namespace tsonnx::testing
