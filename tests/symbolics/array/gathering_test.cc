#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(IndexSelect, TakesZeroDimensionalTensors) {
  EXPECT_TRUE(MatchesTorch("x.index_select(1, i), x.index_select(-1, s), x.sum().index_select(0, s * 0)",
                           {"x:float32[n,3]", "i:int32[k] in 0..2", "s:int64[] in 0..2"}));
}

TEST(Gather, TakesASmallerIndex) {
  EXPECT_TRUE(MatchesTorch(
      "x.gather(1, i), x.gather(-1, i[:1]), x.sum().gather(0, s), x.gather(0, torch.zeros([0], dtype=torch.int64))",
      {"x:float32[n,3]", "i:int64[n,k] in 0..2", "s:int64[] = 0"}));
  EXPECT_TRUE(MatchesTorch("x.gather(0, i)", {"x:float32[3]", "i:uint8[k]"}, {.sizes = {{0}, {0}}}));
  EXPECT_TRUE(IsRefused("x.gather(0, i)", {"x:float32[2,2]", "i:int64[2]"}, "as many axes"));
}

TEST(Take, FlattensOrBroadcasts) {
  EXPECT_TRUE(MatchesTorch("x.take(-i), x.take_along_dim(i), x.take_along_dim(i, 1), x[:1].take_along_dim(i.t(), -1)",
                           {"x:float32[n,3]", "i:int64[1,k] in 0..2"}));
}

TEST(MaskedSelect, BroadcastsBothWays) {
  EXPECT_TRUE(MatchesTorch("x.masked_select(m)", {"x:float32[n,1]", "m:bool[k]"}));
}

TEST(NonZero, CountsNaNAndNotNegativeZero) {
  EXPECT_TRUE(
      MatchesTorch("x.nonzero(), x.argwhere(), torch.where(x > 0), s.nonzero(), torch.where(s > 0), "
                   "torch.nonzero_static(x, size=4, fill_value=-2)",
                   {"x:float32[n,2] = 0, nan, 0.5, -0, 2", "s:float32[]"}));
}

TEST(TakeAlongDim, WrapsItsIndices) {
  EXPECT_TRUE(MatchesTorch("torch.take_along_dim(x, i, 1)", {"x:float32[n,m]", "i:int64[n,4] in -20..20"}));
}

}  // namespace
}  // namespace tsonnx::testing
