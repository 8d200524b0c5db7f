#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Gamma, AcrossTheRange) {
  EXPECT_TRUE(MatchesTorch("(torch.lgamma(x), torch.digamma(x))", {"x:float64[200] in -20..40"},
                           {.rtol = 1e-9, .atol = 1e-10}));
  EXPECT_TRUE(MatchesTorch("(torch.lgamma(x), torch.digamma(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch("(torch.lgamma(x), torch.digamma(x))", {"x:int64[n] in -3..9"}));
}

TEST(Gamma, Multivariate) { EXPECT_TRUE(MatchesTorch("torch.mvlgamma(x, 3)", {"x:float32[n] in 1.1..9"})); }

TEST(Polygamma, OfAnyOrder) {
  EXPECT_TRUE(
      MatchesTorch("(torch.polygamma(0, x), torch.polygamma(1, x), torch.polygamma(2, x), torch.polygamma(5, x))",
                   {"x:float64[n,9] in -30..30"}));
}

TEST(Zeta, AcrossTheRange) {
  EXPECT_TRUE(MatchesTorch("torch.special_zeta(s, q)", {"s:float64[20,1] in 1..30", "q:float64[20] in 0.1..30"},
                           {.rtol = 1e-11, .atol = 0}));
  EXPECT_TRUE(MatchesTorch("torch.special_zeta(s, q)",
                           {"s:float32[5,1] = 0.5, 1, 2, 2.5, nan", "q:float32[5] = 0, -2, -2.5, 3, nan"}));
}

TEST(IncompleteGamma, AcrossTheRange) {
  EXPECT_TRUE(MatchesTorch("(torch.igamma(x, y), torch.igammac(x, y))",
                           {"x:float64[20,1] in 0..9", "y:float64[20] in 0..9"}, {.rtol = 1e-6, .atol = 1e-8}));
  EXPECT_TRUE(MatchesTorch("(torch.igamma(x, y), torch.igammac(x, y))",
                           {"x:float64[20,1] in 900..1100", "y:float64[20] in 900..1100"},
                           {.rtol = 1e-6, .atol = 1e-8}));
  EXPECT_TRUE(MatchesTorch("(torch.igamma(x, y), torch.igammac(x, y))",
                           {"x:float64[20,1] in 99990000..100010000", "y:float64[20] in 99990000..100010000"},
                           {.rtol = 1e-6, .atol = 1e-8}));
  EXPECT_TRUE(MatchesTorch("(torch.igamma(x, y), torch.igammac(x, y))",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
}

}  // namespace
}  // namespace tsonnx::testing
