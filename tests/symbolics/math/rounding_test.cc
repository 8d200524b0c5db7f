#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Rounding, ToWholeNumbers) {
  EXPECT_TRUE(MatchesTorch("(torch.floor(x), torch.ceil(x), torch.trunc(x), torch.round(x), torch.frac(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch("(torch.floor(x), torch.ceil(x), torch.trunc(x), torch.round(x))",
                           {"x:int64[2] = 9007199254740993, -3"}));
}

TEST(Rounding, ToDecimals) {
  EXPECT_TRUE(MatchesTorch("(torch.round(x, decimals=2), torch.round(x, decimals=-1))", {"x:float32[n] in -90..90"}));
}

TEST(Signs, OfRealNumbers) {
  EXPECT_TRUE(MatchesTorch("(torch.abs(x), torch.sign(x), torch.sgn(x), torch.signbit(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.abs(x), torch.sign(x), torch.signbit(x))", {"x:int64[4] = 2147483648, -2147483649, 0, 5"}));
  EXPECT_TRUE(MatchesTorch("(torch.copysign(x, y), torch.heaviside(x, y))",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
}

TEST(Signs, OfComplexNumbers) { EXPECT_TRUE(MatchesTorch("(abs(x), x.abs(), x.sgn())", {"x:complex64[n,2]"})); }

TEST(NanToNum, ReplacesEachKindOnce) {
  EXPECT_TRUE(MatchesTorch("(x.nan_to_num(), x.nan_to_num(float('inf'), 2.0, -3.0), y.nan_to_num(1.0))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50", "y:int32[2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
