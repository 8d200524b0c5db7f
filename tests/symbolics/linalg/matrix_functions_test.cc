#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(MatrixFunctions, Powers) {
  EXPECT_TRUE(MatchesTorch("a.matrix_power(0), a.matrix_power(1), a.matrix_power(6), a.matrix_power(-3)",
                           {"a:float64[b,n,n]"}));
  EXPECT_TRUE(MatchesTorch("a.matrix_power(5)", {"a:int64[3,3] in -4..4"}));
}

TEST(MatrixFunctions, ExponentialScalesEachMatrixByItsNorm) {
  EXPECT_TRUE(MatchesTorch("torch.stack([a * 0, a * 0.01, (a - a.mT) * 40]).matrix_exp()", {"a:float64[n,n]"},
                           {.rtol = 1e-9, .atol = 1e-11}));
}

}  // namespace
}  // namespace tsonnx::testing
