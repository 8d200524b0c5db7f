#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Pow, OfFloats) {
  EXPECT_TRUE(MatchesTorch("(x ** 2, x ** 0.5, x ** -0.5, x ** -1, x ** 0, x ** 1.7, torch.pow(2.5, x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch("(x ** y, torch.float_power(x, y), torch.float_power(x, 2))",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
}

TEST(Pow, IsExactInInt64) {
  EXPECT_TRUE(MatchesTorch("(x ** y, x ** 39, x ** 0, torch.pow(3, y))",
                           {"x:int64[5,1] = 3, -1, 0, 1, -2", "y:int64[5] = 39, 0, -3, -2, 5"}));
  EXPECT_TRUE(MatchesTorch("x ** k", {"x:int32[n] in -3..3", "k:int in 0..5"}));
  EXPECT_TRUE(IsRefused("x ** -1", {"x:int64[n]"}, "negative integer powers"));
}

TEST(Pow, KeepsThePatternThatRuntimesFuse) {
  EXPECT_EQ(ExportOf("x ** 2", {"x:float32[n]"}).ops, (std::vector<std::string>{"Pow"}));
}

TEST(Powers, AtTheEdges) {
  EXPECT_TRUE(
      MatchesTorch("(torch.sqrt(x), torch.rsqrt(x), torch.exp(x), torch.exp2(x), torch.log(x), torch.log2(x), "
                   "torch.log10(x), torch.special_entr(x))",
                   {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Powers, AreAccurateNearZero) {
  EXPECT_TRUE(MatchesTorch("(torch.expm1(x), torch.log1p(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}, {.atol = 0}));
}

TEST(Powers, OfIntegersAreFloats) {
  EXPECT_TRUE(MatchesTorch("(torch.sqrt(x), torch.exp(x), torch.log1p(x))", {"x:int64[n] in 0..9"}));
}

TEST(Powers, OfComplexNumbers) {
  EXPECT_TRUE(
      MatchesTorch("(x.exp(), x.log(), x.sqrt(), x ** 2, x ** 1.5, x ** y)", {"x:complex64[n]", "y:complex64[n]"}));
}

TEST(Log, IsExactAtWholePowers) {
  EXPECT_TRUE(MatchesTorch("(torch.log2(torch.exp2(x)).floor(), torch.log10(torch.pow(10, x)).floor())",
                           {"x:int64[64] in 0..10"}));
  EXPECT_TRUE(MatchesTorch("torch.log2(torch.exp2(x)).floor()", {"x:int64[256] in -100..100"}));
}

TEST(Powers, OfTwoOperands) {
  EXPECT_TRUE(
      MatchesTorch("(torch.hypot(x, y), torch.logaddexp(x, y), torch.logaddexp2(x, y), torch.xlogy(x, y), "
                   "torch.special_xlog1py(x, y))",
                   {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                    "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
  EXPECT_TRUE(MatchesTorch("torch.hypot(x, x)", {"x:float32[2] = 1e30, 1e-30"}, {.atol = 0}));
}

}  // namespace
}  // namespace tsonnx::testing
