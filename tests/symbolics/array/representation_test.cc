#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Hash, XorsTheBits) {
  EXPECT_TRUE(MatchesTorch("(torch.hash_tensor(x), torch.hash_tensor(x[:, None], [1]))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch("torch.hash_tensor(x, [0], keepdim=True)", {"x:int32[n,2]"}));
}

TEST(Frexp, SplitsExactly) {
  EXPECT_TRUE(MatchesTorch("torch.frexp(x)", {"x:float32[10] = 0, 1, -8, 0.75, 7.9999995, 1e-42, 3e38, inf, nan, -0.3"},
                           {.rtol = 0, .atol = 0}));
  EXPECT_TRUE(MatchesTorch("torch.frexp(x)", {"x:float64[3] = 1.7e308, 1e-300, 0.5"}, {.rtol = 0, .atol = 0}));
}

TEST(Ldexp, ScalesPastTheRangeOfThePower) {
  EXPECT_TRUE(MatchesTorch("(torch.ldexp(x, y), torch.ldexp(x, x), torch.ldexp(y, y // 50))",
                           {"x:float32[3] = 1e-30, 0, 3", "y:int32[3] = 150, 300, -2"}));
}

TEST(NextAfter, StepsByOneUnit) {
  EXPECT_TRUE(MatchesTorch("torch.nextafter(x, y)",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"},
                           {.rtol = 0, .atol = 0}));
  EXPECT_TRUE(MatchesTorch("torch.nextafter(x, y)", {"x:float64[n]", "y:float64[n]"}, {.rtol = 0, .atol = 0}));
}

}  // namespace
}  // namespace tsonnx::testing
