#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Repeat, TilesWithRunTimeCounts) {
  EXPECT_TRUE(MatchesTorch("x.repeat(2, 1, k), x.repeat(1, 1), x.tile([2]), x.tile([k, 1, 0]), x.sum().repeat(k)",
                           {"x:float32[n,2]", "k:int in 0..3"}));
}

TEST(RepeatInterleave, TakesOneCountOrOneForEach) {
  EXPECT_TRUE(
      MatchesTorch("x.repeat_interleave(2), x.repeat_interleave(k, 0), x.repeat_interleave(c, -2), "
                   "x.repeat_interleave(c[:1], 1), torch.repeat_interleave(c.int())",
                   {"x:float32[n,2]", "c:int64[n] in 0..3", "k:int in 0..2"}));
}

TEST(Meshgrid, TakesEitherIndexing) {
  EXPECT_TRUE(
      MatchesTorch("torch.meshgrid([a, b], indexing='ij'), torch.meshgrid([a, b, a.sum()], indexing='xy'), "
                   "torch.cartesian_prod([a, b, a]), torch.cartesian_prod([a])",
                   {"a:float32[n]", "b:float32[m]"}));
}

TEST(BroadcastTensors, KeepsEachDType) {
  EXPECT_TRUE(MatchesTorch("torch.broadcast_tensors([a, b])", {"a:float32[n,1]", "b:int64[m]"}));
}

TEST(Combinations, AreInLexicographicOrder) {
  EXPECT_TRUE(MatchesTorch("x.combinations(), x.combinations(3, True), x.combinations(1), x.combinations(0)",
                           {"x:float32[n]"}));
}

}  // namespace
}  // namespace tsonnx::testing
