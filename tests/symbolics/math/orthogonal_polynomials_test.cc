#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(OrthogonalPolynomials, Chebyshev) {
  EXPECT_TRUE(
      MatchesTorch("(torch.special_chebyshev_polynomial_t(x, k), torch.special_chebyshev_polynomial_u(x, k), "
                   "torch.special_chebyshev_polynomial_v(x, k), torch.special_chebyshev_polynomial_w(x, k))",
                   {"x:float32[n,1] in -1.5..1.5", "k:int64[m] in -1..9"}));
  EXPECT_TRUE(MatchesTorch(
      "(torch.special_shifted_chebyshev_polynomial_t(x, k), torch.special_shifted_chebyshev_polynomial_u(x, k), "
      "torch.special_shifted_chebyshev_polynomial_v(x, k), torch.special_shifted_chebyshev_polynomial_w(x, k))",
      {"x:float32[n,1] in -1.5..1.5", "k:int64[m] in -1..9"}));
}

TEST(OrthogonalPolynomials, Others) {
  EXPECT_TRUE(
      MatchesTorch("(torch.special_hermite_polynomial_h(x, k), torch.special_hermite_polynomial_he(x, k), "
                   "torch.special_laguerre_polynomial_l(x, k), torch.special_legendre_polynomial_p(x, k))",
                   {"x:float32[n,1] in -1.5..1.5", "k:int64[m] in -1..9"}));
}

TEST(OrthogonalPolynomials, TakeNumbers) {
  EXPECT_TRUE(MatchesTorch("(torch.special_legendre_polynomial_p(x, 3), torch.special_hermite_polynomial_h(0.5, x))",
                           {"x:float32[5] = 0, 2.7, -0.5, -1, 200"}));
}

}  // namespace
}  // namespace tsonnx::testing
