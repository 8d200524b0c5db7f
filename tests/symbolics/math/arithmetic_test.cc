#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Arithmetic, BroadcastsAndScalesByAlpha) {
  EXPECT_TRUE(MatchesTorch("(torch.add(x, y, alpha=2), torch.sub(x, y, alpha=0.5), torch.rsub(x, 3, 2), -x, x * y)",
                           {"x:float32[n,1]", "y:float32[m]"}));
  EXPECT_TRUE(MatchesTorch("(torch._add_relu(x, y), torch.positive(x), torch.square(x), torch.reciprocal(y))",
                           {"x:float32[n]", "y:float32[n]"}));
}

TEST(Arithmetic, PromotesByCategory) {
  EXPECT_TRUE(MatchesTorch("(x + 1.5, x * y, x / 2, x - z, torch.div(x, x, rounding_mode=None))",
                           {"x:int32[n] in 1..9", "y:float16[]", "z:int64[]"}));
}

TEST(Arithmetic, OfBools) {
  EXPECT_TRUE(MatchesTorch("(x + y, x * y, x / y, torch.square(x))", {"x:bool[2,1] = 0, 1", "y:bool[2] = 0, 1"}));
  EXPECT_TRUE(IsRefused("x - y", {"x:bool[2,1] = 0, 1", "y:bool[2] = 0, 1"}, "subtraction of bool"));
}

TEST(Arithmetic, UnsignedWraps) { EXPECT_TRUE(MatchesTorch("(-x, x - 200, x * 3)", {"x:uint8[n] in 0..255"})); }

TEST(Arithmetic, ScalesHalvesByNumbersOutOfTheirRange) {
  EXPECT_TRUE(MatchesTorch("(x / 100000.0, x * 1e-8)", {"x:float16[n] in 20000..60000"}, {.atol = 0}));
}

TEST(Arithmetic, OfComplexNumbers) {
  EXPECT_TRUE(MatchesTorch("(x + y, x - 2, x * y, x / y, -x, torch.reciprocal(x), x * r)",
                           {"x:complex64[n,1]", "y:complex64[m]", "r:float32[m]"}));
}

TEST(Arithmetic, ThreeOperands) {
  EXPECT_TRUE(MatchesTorch(
      "(torch.addcmul(x, y, z, value=2), torch.addcdiv(x, y, z), torch.lerp(x, y, z), torch.lerp(x, y, 0.7))",
      {"x:float32[n,1]", "y:float32[m]", "z:float32[m] in 0.1..2"}));
}

TEST(Division, IsExactInInt64) {
  EXPECT_TRUE(MatchesTorch("(x // y, x % y, torch.fmod(x, y), torch.div(x, y, rounding_mode='trunc'), x // -4)",
                           {"x:int64[6,1] = 9007199254740993, -9007199254740993, 2147483648, -7, 7, 0",
                            "y:int64[4] = 3, -2, 1, 4294967295"}));
}

TEST(Division, FollowsPythonForFloats) {
  EXPECT_TRUE(
      MatchesTorch("(x // y, x % y, torch.fmod(x, y), torch.div(x, y, rounding_mode='trunc'), torch.div(x, y, "
                   "rounding_mode='floor'))",
                   {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                    "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
}

TEST(Division, RefusesAnUnknownMode) {
  EXPECT_TRUE(IsRefused("torch.div(x, 2, rounding_mode='up')", {"x:float32[n]"}, "rounding_mode"));
}

TEST(Gcd, OfAnySigns) {
  EXPECT_TRUE(MatchesTorch("(torch.gcd(x, y), torch.lcm(x, y))", {"x:int64[n,1] in -40..40", "y:int32[m] in -12..12"}));
}

TEST(Divide, RoundsHalvesWherePyTorchDoes) {
  for (const std::string dtype : {"float16", "bfloat16"}) {
    EXPECT_TRUE(MatchesTorch("torch.div(a, b, rounding_mode='trunc')",
                             {"a:" + dtype + "[n] = 1", "b:" + dtype + "[n] = 0.14287, 0.3333, 0.2, 0.1"}));
    EXPECT_TRUE(MatchesTorch("torch.div(a, 0.1, rounding_mode='trunc'), a // 0.1, a // 0.3",
                             {"a:" + dtype + "[n,200] in -1..1"}));
  }
}

}  // namespace
}  // namespace tsonnx::testing
