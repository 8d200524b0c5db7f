#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Losses, ReduceInEveryWay) {
  EXPECT_TRUE(
      MatchesTorch("[torch.mse_loss(x, y, reduction) for reduction in [0, 1, 2]]", {"x:float32[n,3]", "y:float64[3]"}));
}

TEST(Losses, OfDifferences) {
  EXPECT_TRUE(
      MatchesTorch("torch.l1_loss(x, y), torch.smooth_l1_loss(x, y, 0, 0.5), torch.smooth_l1_loss(x, x, 0, 0.), "
                   "torch.huber_loss(x, y, 0, 0.7)",
                   {"x:float32[n,3]", "y:float32[n,3]"}));
}

TEST(Losses, OfProbabilitiesStayFiniteAtTheEnds) {
  EXPECT_TRUE(
      MatchesTorch("torch.binary_cross_entropy(p, t, w, 0), torch.binary_cross_entropy_with_logits(x, t, w, w + 1, 0), "
                   "torch.kl_div(x, p, 0), torch.kl_div(x, p, 2, log_target=True)",
                   {"p:float32[n,3] = 0, 1, 0.3, 1e-9", "t:float32[n,3] in 0..1", "w:float32[3]",
                    "x:float32[n,3] = 200, -200, 0.5, 0"}));
}

TEST(Losses, Poisson) {
  EXPECT_TRUE(MatchesTorch(
      "torch.poisson_nll_loss(x, t, True, True, 1e-8, 0), torch.poisson_nll_loss(x, t, False, False, 0.1, 1)",
      {"x:float32[n] in 0..3", "t:int64[n] in 0..4"}));
}

TEST(Losses, WithMargins) {
  EXPECT_TRUE(
      MatchesTorch("torch.soft_margin_loss(x, t, 0), torch.hinge_embedding_loss(x, t, 0.4, 0), "
                   "torch.margin_ranking_loss(x, y, t, 0.2, 0)",
                   {"x:float32[n]", "y:float32[n]", "t:float32[n] = 1, -1, 0"}));
}

TEST(Losses, OfEmbeddings) {
  EXPECT_TRUE(MatchesTorch(
      "torch.cosine_embedding_loss(a, b, t, -0.5, 0), torch.triplet_margin_loss(a, b, c, 1., 3., 1e-3, True, 0)",
      {"a:float32[n,3]", "b:float32[n,3]", "c:float32[n,3]", "t:int64[n] = 1, -1"}));
}

TEST(Losses, PoissonMultipliesIntegersAsIntegers) {
  EXPECT_TRUE(MatchesTorch("torch.poisson_nll_loss(x, t, True, False, 1e-8, 0)",
                           {"x:uint8[n] in 2..5", "t:uint8[n] in 150..250"}));
}

}  // namespace
}  // namespace tsonnx::testing
