#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Variance, TakesAnyCorrection) {
  EXPECT_TRUE(
      MatchesTorch("(x.var(), x.std(False), x.var([0, 2], True, True), torch.std(x, [1], correction=1.5), "
                   "torch.var_mean(x, [-1]), torch.std_mean(x))",
                   {"x:float32[n,3,m]"}));
}

TEST(Variance, IsAccurateFarFromZero) { EXPECT_TRUE(MatchesTorch("x.var(1)", {"x:float32[n,8] in 1000..1010"})); }

TEST(Covariance, WithWeights) {
  EXPECT_TRUE(
      MatchesTorch("(torch.cov(x), torch.cov(x, fweights=f), torch.cov(x, correction=2, aweights=a), torch.cov(x, "
                   "fweights=f, aweights=a), torch.corrcoef(x), torch.cov(x[0]))",
                   {"x:float32[3,7]", "f:int64[7] in 1..3", "a:float32[7] in 0.5..2"}));
}

TEST(Norm, OfAnyOrder) {
  EXPECT_TRUE(
      MatchesTorch("(torch.linalg_vector_norm(x), torch.linalg_vector_norm(x, 0, [1]), torch.linalg_vector_norm(x, 1, "
                   "[0], True), torch.norm(x, 3.5, [1, 2]), torch.frobenius_norm(x, [0, 1]))",
                   {"x:float32[n,3,m]"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.norm(x, float('inf'), [1]), torch.norm(x, float('-inf'), [0]), torch.norm(x, -2, [1]))",
                   {"x:float32[4,4] = 1, nan, 3, nan, 2, 2, -inf, 0, inf, 5, nan, 5, -inf, -inf, -inf, -inf"}));
  EXPECT_TRUE(MatchesTorch("torch.linalg_vector_norm(x, 2, [0])", {"x:complex64[n,2]"}));
}

TEST(Norm, DistanceAndRenorm) {
  EXPECT_TRUE(MatchesTorch("(torch.dist(x, y, 3), torch.renorm(x, 2, 1, 1.5))", {"x:float32[n,4]", "y:float32[4]"}));
}

TEST(Statistics, OfMillionsOfElementsAreAccurate) {
  EXPECT_TRUE(
      MatchesTorch("(x.var(), x.std(0), torch.var_mean(x.t(), [1]), x.mean(), x.mean(0), x[None].mean(1), x.sum(0), "
                   "torch.nanmean(x, "
                   "[0]), torch.mse_loss(x, x * 0))",
                   {"x:float32[n,2] in 99..101"}, {.sizes = {{3'000'000}, {5}}}));
}

}  // namespace
}  // namespace tsonnx::testing
