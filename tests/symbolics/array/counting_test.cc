#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Unique, WithInverseAndCounts) {
  EXPECT_TRUE(MatchesTorch("(torch._unique2(x, True, True, True), torch._unique(x))", {"x:int64[n,m] in 0..4"}));
  EXPECT_TRUE(MatchesTorch("(torch._unique2(x, True, True, True), torch._unique2(x))",
                           {"x:float32[n,2] = 2, nan, -1, 2, inf"}));
}

TEST(Unique, AlongAnAxis) {
  EXPECT_TRUE(MatchesTorch("(torch.unique_dim(x, 0), torch.unique_dim(x.t(), -1, True, True, True))",
                           {"x:int64[n,2] in 0..1"}));
}

TEST(Unique, Consecutive) {
  EXPECT_TRUE(
      MatchesTorch("(torch.unique_consecutive(x, True, True), torch.unique_consecutive(x, True, True, 0), "
                   "torch.unique_consecutive(x[:, 0], dim=0), torch.unique_dim_consecutive(x, 0))",
                   {"x:int64[n,2] in 0..1"}));
}

TEST(BinCount, GrowsWithTheData) {
  EXPECT_TRUE(MatchesTorch("(torch.bincount(x), torch.bincount(x, None, 4))", {"x:int64[n] in 0..6"}));
  EXPECT_TRUE(MatchesTorch("(torch.bincount(x, w, 4), torch.bincount(x, x))", {"x:int64[9] in 0..6", "w:float32[9]"}));
}

TEST(BinCount, TakesPositionsAlongAnAxis) {
  EXPECT_TRUE(
      MatchesTorch("x.argmax(-1).bincount(None, 4), x.topk(2)[1].flatten().bincount(None, 4), "
                   "x.argmax(-1).bincount(None, 2), x.argmax(0).bincount(None, 4)",
                   {"x:float32[n,4]"}));
}

TEST(Histc, FindsItsRange) {
  EXPECT_TRUE(MatchesTorch("(torch.histc(x, 4), torch.histc(x, 5, -1, 0.5))", {"x:float32[n,m]"}));
}

TEST(Histogram, WithAnyBins) {
  EXPECT_TRUE(
      MatchesTorch("(torch.histogram(x, 4), torch.histogram(x, 3, range=[-1.0, 1.0], weight=w), torch.histogram(x, e, "
                   "density=True))",
                   {"x:float32[n]", "w:float32[n]", "e:float32[4] = -9, 0, 0.5, 9"}));
}

TEST(Histogram, OfPoints) {
  EXPECT_TRUE(MatchesTorch("(torch.histogramdd(x, [2, 3]), torch.histogramdd(x, [e, e], density=True))",
                           {"x:float32[n,2]", "e:float32[4] = -9, 0, 0.5, 9"}));
}

}  // namespace
}  // namespace tsonnx::testing
