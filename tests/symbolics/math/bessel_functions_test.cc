#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Bessel, Ordinary) {
  EXPECT_TRUE(
      MatchesTorch("(torch.special_bessel_j0(x), torch.special_bessel_j1(x), torch.special_bessel_y0(x), "
                   "torch.special_bessel_y1(x))",
                   {"x:float64[300] in -10..40"}, {.rtol = 0, .atol = 1e-6}));
  EXPECT_TRUE(
      MatchesTorch("(torch.special_bessel_j0(x), torch.special_bessel_j1(x), torch.special_bessel_y0(x), "
                   "torch.special_bessel_y1(x))",
                   {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Bessel, ModifiedOfTheFirstKind) {
  EXPECT_TRUE(MatchesTorch("(torch.special_i0(x), torch.special_i1(x), torch.special_i0e(x), torch.special_i1e(x))",
                           {"x:float64[300] in -40..40"}, {.rtol = 1e-9, .atol = 1e-10}));
  EXPECT_TRUE(MatchesTorch("(torch.special_i0(x), torch.special_i1(x), torch.special_i0e(x), torch.special_i1e(x))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

TEST(Bessel, KeepsTheSmallestTermsOfItsSeries) {
  EXPECT_TRUE(MatchesTorch("torch.special_bessel_j0(x)", {"x:float64[20] in 13..14"}, {.rtol = 1e-9, .atol = 1e-10}));
}

TEST(Bessel, ModifiedOfTheSecondKind) {
  EXPECT_TRUE(
      MatchesTorch("(torch.special_modified_bessel_k0(x), torch.special_modified_bessel_k1(x), "
                   "torch.special_scaled_modified_bessel_k0(x), torch.special_scaled_modified_bessel_k1(x))",
                   {"x:float64[300] in 0..20"}, {.rtol = 1e-9, .atol = 1e-10}));
  EXPECT_TRUE(
      MatchesTorch("(torch.special_modified_bessel_k0(x), torch.special_modified_bessel_k1(x), "
                   "torch.special_scaled_modified_bessel_k0(x), torch.special_scaled_modified_bessel_k1(x))",
                   {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

// PyTorch's own error reaches 3e-6.
TEST(Airy, AcrossTheRange) {
  EXPECT_TRUE(MatchesTorch("torch.special_airy_ai(x)", {"x:float64[300] in -20..10"}, {.rtol = 0, .atol = 4e-6}));
  EXPECT_TRUE(MatchesTorch("torch.special_airy_ai(x)",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
}

}  // namespace
}  // namespace tsonnx::testing
