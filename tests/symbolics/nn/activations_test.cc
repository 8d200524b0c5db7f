#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Activations, PiecewiseLinear) {
  EXPECT_TRUE(
      MatchesTorch("(torch.relu(x), torch.relu6(x), torch.hardtanh(x, -2, 0.5), torch.leaky_relu(x, 0.2), "
                   "torch.rrelu(x), torch.threshold(x, 1, 7))",
                   {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.relu(x), torch.relu6(x), torch.hardtanh(x, -2, 0.5), torch.leaky_relu(x, 0.2), "
                   "torch.rrelu(x), torch.threshold(x, 1, 7))",
                   {"x:float64[n] in -25..25"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.relu(x), torch.relu6(x), torch.hardtanh(x, -2, 3))", {"x:int64[4] = 2147483648, -9, 2, 0"}));
}

TEST(Activations, Exponential) {
  EXPECT_TRUE(MatchesTorch(
      "(torch.elu(x, 0.5), torch.elu(x, 2, 3, 0.5), torch.selu(x), torch.celu(x, 2.0), torch.celu(x, -20.0))",
      {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch(
      "(torch.elu(x, 0.5), torch.elu(x, 2, 3, 0.5), torch.selu(x), torch.celu(x, 2.0), torch.celu(x, -20.0))",
      {"x:float64[n] in -25..25"}));
}

TEST(Activations, Gated) {
  EXPECT_TRUE(
      MatchesTorch("(torch.gelu(x), torch.gelu(x, approximate='tanh'), torch.silu(x), torch.mish(x), "
                   "torch.hardsigmoid(x), torch.hardswish(x))",
                   {"x:float32[n] in -9..9"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.gelu(x), torch.gelu(x, approximate='tanh'), torch.silu(x), torch.mish(x), "
                   "torch.hardsigmoid(x), torch.hardswish(x))",
                   {"x:float64[n] in -25..25"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.gelu(x), torch.gelu(x, approximate='tanh'), torch.silu(x), torch.mish(x), "
                   "torch.hardsigmoid(x), torch.hardswish(x))",
                   {"x:float16[n]"}));
  EXPECT_TRUE(MatchesTorch("torch.glu(x, 0)", {"x:float32[6,n]"}));
}

TEST(Activations, Smooth) {
  EXPECT_TRUE(
      MatchesTorch("(torch.sigmoid(x), torch.log_sigmoid(x), torch.log_sigmoid_forward(x)[0], torch.softplus(x), "
                   "torch.softplus(x, 3, 0.2), torch.hardshrink(x), torch.softshrink(x, 1))",
                   {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.sigmoid(x), torch.log_sigmoid(x), torch.log_sigmoid_forward(x)[0], torch.softplus(x), "
                   "torch.softplus(x, 3, 0.2), torch.hardshrink(x), torch.softshrink(x, 1))",
                   {"x:float64[n] in -25..25"}));
}

TEST(Activations, AreSingleNodes) {
  EXPECT_EQ(ExportOf("torch.softmax(torch.hardswish(torch.gelu(x.relu())), -1)", {"x:float32[n,4]"}).ops,
            (std::vector<std::string>{"Relu", "Gelu", "HardSwish", "Softmax"}));
}

TEST(Prelu, HasASlopeForEachChannel) {
  EXPECT_TRUE(MatchesTorch(
      "(torch.prelu(x, w), torch.prelu(x, w[:1]), torch.prelu(w, w[0]), torch._prelu_kernel(x, w[:, None]))",
      {"x:float32[n,3,m]", "w:float32[3]"}));
}

TEST(Rrelu, IsRefusedInTraining) {
  EXPECT_TRUE(IsRefused("torch.rrelu(x, training=True)", {"x:float32[n]"}, "at random"));
}

TEST(Logit, ClampsByEps) {
  EXPECT_TRUE(MatchesTorch("(torch.logit(x), torch.logit(x, 0.1), torch.logit(x, 0.6))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Softmax, CastsBeforeNormalising) {
  EXPECT_TRUE(MatchesTorch("(x.softmax(-1, dtype=torch.float64), x.log_softmax(0), torch._softmax(x, 0, False))",
                           {"x:float16[n,5]"}));
}

TEST(Softmax, OfAScalar) {
  EXPECT_TRUE(MatchesTorch("(x.softmax(0), x.log_softmax(-1), torch._safe_softmax(x, 0))", {"x:float32[]"}));
}

TEST(Softmax, SafeFormGivesZerosForAMaskedRow) {
  EXPECT_TRUE(MatchesTorch("torch._safe_softmax(x, 1)", {"x:float32[2,2] = -inf, -inf, 1, -inf"}));
}

TEST(MaskedSoftmax, TakesEachKindOfMask) {
  EXPECT_TRUE(
      MatchesTorch("torch._masked_softmax(x, m, 3, 0), torch._masked_softmax(x, m, 3, 1), "
                   "torch._masked_softmax(x, m, 1, 1), torch._masked_softmax(x, x > 0, None, 2)",
                   {"x:float32[3,n,3,3]", "m:bool[3,3] = 0, 1, 0, 1, 1, 1, 0, 0, 0"},
                   {.sizes = {{2}, {5}, {1}}}));  // libtorch crashes on 0
}

}  // namespace
}  // namespace tsonnx::testing
