// The passes on whole programs: each result is as lean as stated, and still right at every size.

#include <gmock/gmock.h>

#include "absl/strings/str_join.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

::testing::AssertionResult ExportsAs(const std::string& ops, const std::string& program,
                                     const std::vector<std::string>& inputs, const Settings& settings = {}) {
  const std::string actual = absl::StrJoin(ExportOf(program, inputs, settings).ops, " ");
  if (actual != ops) return ::testing::AssertionFailure() << "exports as " << actual;
  return MatchesTorch(program, inputs, settings);
}

// Normalises the result of `layer`, which has 4 channels.
::testing::AssertionResult FoldsBatchNorm(const std::string& op, const std::string& layer, const std::string& x,
                                          const std::string& weight) {
  return ExportsAs(op, "torch.batch_norm(" + layer + ", g, h, mean, var, False, 0.1, 0.01, False)",
                   {x, "w:const float32" + weight, "b:const float32[4]", "g:const float32[4]", "h:const float32[4]",
                    "mean:const float32[4]", "var:const float32[4] in 0.1..2"});
}

TEST(Optimization, FoldsBatchNormIntoTheLayerBefore) {
  EXPECT_TRUE(FoldsBatchNorm("Conv", "torch.conv1d(x, w, b, [1], [0], [1], 2)", "x:float32[n,4,5]", "[4,2,3]"));
  EXPECT_TRUE(FoldsBatchNorm("ConvTranspose", "torch.conv_transpose1d(x, w)", "x:float32[2,3,5]", "[3,4,2]"));
  EXPECT_TRUE(FoldsBatchNorm("Gemm", "torch.linear(x, w, b)", "x:float32[n,3]", "[4,3]"));
  EXPECT_TRUE(FoldsBatchNorm("Gemm", "x @ w + b", "x:float32[n,4]", "[4,4]"));
}

TEST(Optimization, FoldsPaddingAndAFrozenNormIntoAConvolution) {
  EXPECT_TRUE(ExportsAs("Conv", "torch.conv1d(torch.pad(x, [2, 1]), w) * g.exp().view(1, -1, 1) + h",
                        {"x:float32[n,2,5]", "w:const float32[4,2,3]", "g:const float32[4]", "h:const float32[4,1]"}));
}

TEST(Optimization, TransposesALinearWeightWhileWriting) {
  EXPECT_TRUE(MatchesTorch("torch.linear(x, w)", {"x:float32[n,2,70]", "w:const float32[90,70]"}));
}

TEST(Optimization, SplitsHeadsWithoutComputingASize) {
  EXPECT_TRUE(ExportsAs("Reshape Transpose", "x.view(x.size(0), x.size(1), 2, 3).transpose(1, 2).transpose(2, 3)",
                        {"x:float32[n,m,6]"}));
  EXPECT_TRUE(MatchesTorch("x.view(x.size(0), x.size(1) * 2, 3), x.view(x.size(0), -1, 2).flatten(0, 1)",
                           {"x:float32[n,m,6]"}));
}

TEST(Optimization, MergesSlices) {
  EXPECT_TRUE(ExportsAs("Slice", "x[1:6, ::2][1::2]", {"x:float32[n,m]"}, {.sizes = {{9, 4}, {3, 1}, {1, 0}, {0, 3}}}));
}

TEST(Optimization, BroadcastsWithoutExpanding) {
  EXPECT_TRUE(ExportsAs("Add Mul", "(x + y.expand_as(x)) * torch.full_like(x, 3)", {"x:float32[n,m]", "y:float32[m]"}));
}

TEST(Optimization, BroadcastsToNothingInOnnxRuntimeToo) {
  EXPECT_TRUE(MatchesTorch("x.expand(0, -1) + 1, x.t() + torch.ones(0), x.sum() * torch.ones(0)", {"x:float32[1,n]"}));
}

TEST(Optimization, FusesActivations) {
  const std::vector<std::string> x = {"x:float32[n] in -5..5"};
  EXPECT_TRUE(ExportsAs("Gelu", "x * 0.5 * (1 + torch.erf(x / 2 ** 0.5))", x));
  EXPECT_TRUE(ExportsAs("Gelu", "0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x.pow(3))))", x));
  EXPECT_TRUE(ExportsAs("Gelu", "0.5 * x * (1 + torch.tanh(x * 0.7978845608 * (1 + 0.044715 * x * x)))", x));
  EXPECT_TRUE(ExportsAs("HardSwish", "x * torch.relu6(x + 3) / 6", x));
  EXPECT_TRUE(ExportsAs("HardSwish", "torch.hardsigmoid(x) * x", x));
}

TEST(Optimization, FusesAttention) {
  const std::vector<std::string> inputs = {"q:float32[2,3,4,6]", "k:float32[2,3,5,6]", "v:float32[2,3,5,2]",
                                           "bias:float32[1,3,4,5]", "mask:bool[2,1,4,5] = 0, 0, 0, 0, 0, 1, 0, 1"};
  const Settings newest = {.opset = 23};
  EXPECT_TRUE(ExportsAs("Equal Where Attention", "(q @ k.transpose(2, 3) / 3 + bias).softmax(-1) @ v", inputs, newest));
  EXPECT_TRUE(ExportsAs("Attention", "torch.scaled_dot_product_attention(q, k, v, is_causal=True)", inputs, newest));
  EXPECT_TRUE(MatchesTorch("torch.scaled_dot_product_attention(q, k, v, mask)", inputs, newest));
  EXPECT_TRUE(MatchesTorch("torch.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)",
                           {"q:float32[b,4,n,6]", "k:float32[b,2,m,6]", "v:float32[b,2,m,6]", "mask:bool[b,1,n,m]"},
                           newest));
}

TEST(Optimization, FusesNorms) {
  const std::vector<std::string> inputs = {"x:float32[n,5]", "w:const float32[5]", "b:const float32[5]"};
  EXPECT_TRUE(ExportsAs("ReduceMean Sub LayerNormalization",
                        "d = x - x.mean(-1, True)\nreturn w * (d / torch.sqrt(d.pow(2).mean(-1, True) + 0.01)) + b",
                        inputs));
  EXPECT_TRUE(
      ExportsAs("RMSNormalization", "w * (x * torch.rsqrt(x.pow(2).mean(-1, True) + 0.01))", inputs, {.opset = 23}));
}

TEST(Optimization, MergesConcats) {
  EXPECT_TRUE(ExportsAs("Concat", "torch.cat([y, torch.cat([torch.cat([x, y], -1), x], 1)], 1)",
                        {"x:float32[n,2]", "y:float32[n,m]"}));
}

TEST(Optimization, KeepsReducedAxes) {
  EXPECT_TRUE(ExportsAs("ReduceSum", "x.sum(-2).unsqueeze(1)", {"x:float32[n,m,3]"}));
  EXPECT_TRUE(MatchesTorch("x.sum(1).unsqueeze(0), x.amax(-1).unsqueeze(2), x.mean([0, 2]).unsqueeze(0)",
                           {"x:float32[2,m,3]"}));
}

}  // namespace
}  // namespace tsonnx::testing
