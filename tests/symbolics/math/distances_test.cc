#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Cdist, TakesAnyOrder) {
  EXPECT_TRUE(MatchesTorch("[torch.cdist(x, y, p) for p in [0., 1., 2., 2.5, float('inf')]]",
                           {"x:float32[2,n,3]", "y:float32[m,3]"}));
}

TEST(Cdist, MultipliesLargeMatrices) {
  EXPECT_TRUE(MatchesTorch("torch.cdist(x, y), torch._euclidean_dist(x, y)", {"x:float32[n,8]", "y:float32[m,8]"},
                           {.sizes = {{30, 2}, {3, 4}}}));
}

TEST(Pdist, ListsEachPairOnce) { EXPECT_TRUE(MatchesTorch("torch.pdist(x), torch.pdist(x, 1.)", {"x:float32[n,3]"})); }

TEST(PairwiseDistance, Promotes) {
  EXPECT_TRUE(MatchesTorch("torch.pairwise_distance(x, i), torch.pairwise_distance(i, i, 1., 0.5, True)",
                           {"x:float32[n,3]", "i:int64[3]"}));
}

TEST(CosineSimilarity, BroadcastsBeforeNormalizing) {
  EXPECT_TRUE(MatchesTorch(
      "torch.cosine_similarity(x, y), torch.cosine_similarity(x, x * 0, -1), torch.cosine_similarity(x, y, 0, 2.)",
      {"x:float32[n,k]", "y:float32[1]"}));
}

}  // namespace
}  // namespace tsonnx::testing
