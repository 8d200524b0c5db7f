#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(LegalizeDTypes, SmallIntegersWrapThroughWiderOnes) {
  for (const char* dtype : {"uint8", "int8", "int16"}) {
    EXPECT_TRUE(MatchesTorch("x * x + x, -x, x.clamp(3, 90), torch.where(x > 50, x, x - 1), x.triu(), x.argmax(1)",
                             {std::string("x:") + dtype + "[n,4] in 0..127"}, {.opset = 13}));
  }
}

TEST(LegalizeDTypes, BoolGoesThroughIntegers) {
  EXPECT_TRUE(MatchesTorch("torch.where(a, a, b), torch.constant_pad_nd(a, [1, 2]), a.tril()",
                           {"a:bool[n,3]", "b:bool[n,3]"}, {.opset = 11}));
}

TEST(LegalizeDTypes, BFloat16GoesThroughFloat32) {
  EXPECT_TRUE(
      MatchesTorch("(x @ x.t()).tanh(), x.expand(2, -1, -1), torch.ones_like(x)", {"x:bfloat16[n,3]"}, {.opset = 17}));
  EXPECT_TRUE(IsRefused("x + x", {"x:bfloat16[n]"}, "needs opset 13", {.opset = 12}));
}

TEST(LegalizeDTypes, OrdersInt64AroundBit31) {
  EXPECT_TRUE(MatchesTorch("x.clamp(0, 9), x.sign(), x.relu(), torch.maximum(x, x.flip(1)), x.amax(1), x.amin([0, 1])",
                           {"x:int64[n,8] in -8589934592..8589934592"}));
}

TEST(LegalizeDTypes, Float64FunctionsKeepTheirPrecision) {
  const std::string program =
      "x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(), x.asinh(), x.acosh(), x.atanh(), "
      "x.nonzero()";
  const Settings precise{.rtol = 1e-13, .atol = 0};
  EXPECT_TRUE(MatchesTorch(program, {"x:float64[n,20] in -3..3"}, precise));
  EXPECT_TRUE(
      MatchesTorch(program, {"x:float64[n,11] = 0, 1, -1, 1e-200, -1e-9, 1.56, 700, -1e200, inf, -inf, nan"}, precise));
}

TEST(LegalizeDTypes, AvoidsFusionsThatOnlyFloat32Has) {
  EXPECT_TRUE(MatchesTorch("x * x.sigmoid(), x.relu().clamp(1, 2), x.mT @ x, i.relu().clamp(1, 2)",
                           {"x:float64[2,n,3]", "i:int32[n] in -3..3"}));
}

TEST(LegalizeDTypes, KeepsFloat64ConstantsThatFloat32WouldLose) {
  EXPECT_TRUE(MatchesTorch("(x + 1e-300).neg(), (x - 1e-60).neg(), (x * 1.000000001).neg(), (x / 0.999999999).neg()",
                           {"x:float64[n,2] = 0, 3"}, {.rtol = 1e-14, .atol = 0}));
}

TEST(NarrowIntegers, WrapAroundBeforeTheyBecomeFloats) {
  for (const std::string values : {"uint8[n,4] in 0..255", "int8[n,4] in -128..127"}) {
    EXPECT_TRUE(MatchesTorch(
        "torch.trapezoid(a, b), torch.trapezoid(a, dx=2), torch.cumulative_trapezoid(a, b), "
        "torch.cumulative_trapezoid(a), torch.pairwise_distance(a, b), torch.margin_ranking_loss(a, b, c, 0.5, 0), "
        "torch.triplet_margin_loss(a, b, c)",
        {"a:" + values, "b:" + values, "c:" + values}));
  }
  EXPECT_TRUE(IsRefused("torch.gradient(x)", {"x:int8[5]"}, "wrap around"));
}

TEST(NarrowIntegers, WidenWhenSummedToNoAxes) { EXPECT_TRUE(MatchesTorch("x.sum_to_size([])", {"x:int32[]"})); }

TEST(Float64, InvertsASpectrumInFullPrecision) {
  EXPECT_TRUE(MatchesTorch("torch.fft_ifft(x), torch.fft_ifft2(torch.complex(x, x * x)), torch.fft_irfft(x)",
                           {"x:float64[3,7]"}, {.rtol = 1e-12, .atol = 1e-12}));
}

TEST(Float64, WeightsPromoteACovariance) {
  EXPECT_TRUE(MatchesTorch("torch.cov(x, aweights=w)", {"x:float32[2,5]", "w:float64[5] in 1..2"}));
}

}  // namespace
}  // namespace tsonnx::testing
