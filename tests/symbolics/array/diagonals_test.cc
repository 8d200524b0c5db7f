#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Diagonal, TakesAnyOffsetAndAxes) {
  EXPECT_TRUE(
      MatchesTorch("x.diagonal(), x.diagonal(-1, 2, 0), x.diagonal(k), torch.diagonal_copy(x, 9), "
                   "torch.linalg_diagonal(x), x[:, :, 0].diag(1)",
                   {"x:float32[n,m,3]", "k:int in -2..2"}));
}

TEST(Diagonal, WritesBack) {
  EXPECT_TRUE(
      MatchesTorch("y = x.clone()\ny.diagonal(1, 2, 0).add_(1)\nreturn y, x.diagonal_scatter(y.diagonal(-1), -1)",
                   {"x:float32[n,m,3]"}));
  EXPECT_TRUE(
      MatchesTorch("x.clone().fill_diagonal_(5.), x.clone().fill_diagonal_(5., True), c.clone().fill_diagonal_(1)",
                   {"x:float32[n,2]", "c:int64[2,2,2]"}));
}

TEST(DiagEmbed, BuildsMatrices) {
  EXPECT_TRUE(
      MatchesTorch("x.diag_embed(), x.diag_embed(-1, 2, 0), x.diag_embed(k, 0, 1), x.diagflat(1), x.flatten().diag(-2)",
                   {"x:float32[2,n]", "k:int in -2..2"}));
}

TEST(Eye, FollowsRunTimeSizes) {
  EXPECT_TRUE(MatchesTorch("torch.eye(x.size(0)), torch.eye(x.size(0), 3, dtype=torch.bool)", {"x:float32[n]"}));
}

TEST(Triangle, KeepsNoNaNOutside) {
  EXPECT_TRUE(MatchesTorch("x.tril(), x.triu(k), x.triu(1), (x > 0).tril(-1)",
                           {"x:float32[2,n,m] = 1, nan, -inf, 2", "k:int in -2..2"}));
  EXPECT_TRUE(
      MatchesTorch("torch.tril_indices(x.size(0), 3, -1), torch.triu_indices(3, x.size(0), 1, dtype=torch.int32)",
                   {"x:float32[n]"}));
}

TEST(Vander, KeepsIntegersExact) {
  EXPECT_TRUE(MatchesTorch("torch.vander(x), torch.vander(i, 4, True), torch.linalg_vander(i.unsqueeze(0), N=3)",
                           {"x:float32[n]", "i:int64[n] = 1000003, -3, 0"}));
}

TEST(OneHot, CountsItsClassesIfNotTold) {
  EXPECT_TRUE(
      MatchesTorch("torch.one_hot(i, 4), torch.one_hot(i), torch.one_hot(i, i.size(0) + 4)", {"i:int64[n,2] in 0..3"}));
}

}  // namespace
}  // namespace tsonnx::testing
