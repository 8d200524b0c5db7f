#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Erf, AcrossTheRange) {
  EXPECT_TRUE(MatchesTorch("(torch.erf(x), torch.special_ndtr(x))", {"x:float32[n] in -5..5"}));
  EXPECT_TRUE(MatchesTorch("torch.erf(x)", {"x:float64[200] in -2..2"}, {.rtol = 1e-13, .atol = 0}));
}

TEST(Erfc, IsAccurateInTheTails) {
  EXPECT_TRUE(MatchesTorch("(torch.erfc(x), torch.special_erfcx(x), torch.special_log_ndtr(x))",
                           {"x:float32[200] in -8..9"}, {.atol = 0}));
  EXPECT_TRUE(MatchesTorch("(torch.erfc(x), torch.special_erfcx(x), torch.special_log_ndtr(x))",
                           {"x:float64[200] in -20..25"}, {.rtol = 1e-11, .atol = 0}));
  EXPECT_TRUE(MatchesTorch("(torch.erfc(x), torch.special_erfcx(x), torch.special_log_ndtr(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(ErfInv, AcrossTheRange) {
  EXPECT_TRUE(MatchesTorch("(torch.erfinv(x), torch.special_ndtri(x))", {"x:float64[200] in -1..1"},
                           {.rtol = 1e-9, .atol = 1e-10}));
  EXPECT_TRUE(MatchesTorch("(torch.erfinv(x), torch.special_ndtri(x))",
                           {"x:float32[10] = 0, 1, -1, 2, nan, 1e-30, 0.9999999, 0.5, 4e-4, -1e-5"}, {.atol = 0}));
}

}  // namespace
}  // namespace tsonnx::testing
