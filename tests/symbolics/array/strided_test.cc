#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Expand, BroadcastsAndKeepsSizes) {
  EXPECT_TRUE(
      MatchesTorch("x.expand(2, -1, y.size(0)), x.expand_as(x + y), x.broadcast_to([x.size(0), 3]), "
                   "torch.expand_copy(x, [1, -1, 0]), x.expand(k * 0 - 1, 2)",
                   {"x:float32[n,1]", "y:float32[m]", "k:int in 1..2"}));
  EXPECT_TRUE(MatchesTorch("x.expand(k)", {"x:int64[1]", "k:int in -1..1"}));
  EXPECT_TRUE(IsRefused("x.expand(4)", {"x:float32[3]"}, "does not broadcast"));
}

TEST(Expand, SharesWrites) {
  EXPECT_TRUE(MatchesTorch(
      "y = x.clone()\nwide = y.expand(-1, 3)\ny.expand(1, -1, 1).add_(1)\nwide[:, 1].mul_(2)\nreturn y, wide",
      {"x:float32[n,1]"}));
}

TEST(Unfold, GivesTheWindowsThatFit) {
  EXPECT_TRUE(
      MatchesTorch("x.unfold(0, 3, 2), x.unfold(-1, 0, 1), torch.unfold_copy(x, 1, 2, k), x.sum().unfold(0, 1, 1)",
                   {"x:float32[n,4]", "k:int in 1..3"}, {.sizes = {{3}, {4}, {9}}}));
  EXPECT_TRUE(
      MatchesTorch("y = x.clone()\ny.unfold(0, 2, 3).add_(1)\nreturn y", {"x:float32[n,2]"}, {.sizes = {{2}, {7}}}));
}

TEST(AsStrided, TakesRunTimeSizesStridesAndOffset) {
  EXPECT_TRUE(MatchesTorch(
      "x.as_strided([x.size(0), k], [k, 1], k), x.as_strided([], [], 1), torch.as_strided_copy(x, [2, 2], [0, 3])",
      {"x:float32[n,6]", "k:int in 1..3"}));
}

TEST(AsStrided, IndexesTheStorageBehindAView) {
  EXPECT_TRUE(MatchesTorch(
      "v = x.t()[1:]\nreturn v.as_strided([3], [1]), v.as_strided([2], [2], 0), torch.as_strided_copy(v, [3], [1]), "
      "x[:, 2].as_strided([2], [1]), x.diagonal(1).as_strided([2], [1]), x.unfold(1, 2, 2)[0, 1].as_strided([2], [1])",
      {"x:float32[n,5]"}));
}

TEST(AsStrided, Writes) {
  EXPECT_TRUE(MatchesTorch("y = x.clone()\ny.as_strided([y.size(0)], [4], 1).add_(1)\nreturn y", {"x:float32[n,4]"}));
  EXPECT_TRUE(MatchesTorch("torch.as_strided_scatter(x, s, [2], [2], 1), torch.as_strided_scatter(x.t(), s, [2], [1])",
                           {"x:float32[n,4]", "s:float32[2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
