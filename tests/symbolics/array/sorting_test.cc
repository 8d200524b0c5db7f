#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Sort, IsStable) {
  EXPECT_TRUE(
      MatchesTorch("(x.sort(), x.sort(0, True), x.argsort(dim=1, descending=True, stable=True), torch.msort(x))",
                   {"x:int64[n,m] in 0..1"}));
  EXPECT_TRUE(
      MatchesTorch("(x.sort(), x.sort(0, True), x.argsort(dim=1, descending=True, stable=True), torch.msort(x))",
                   {"x:bool[n,m] in 0..1"}));
  EXPECT_TRUE(
      MatchesTorch("(x.sort(), x.sort(0, True), x.argsort(dim=1, descending=True, stable=True), torch.msort(x))",
                   {"x:float32[n,m] in 0..1"}));
}

TEST(Sort, PutsNaNAboveInfinity) {
  EXPECT_TRUE(
      MatchesTorch("(x.sort(), x.sort(0, True), x.argsort(dim=1, descending=True, stable=True), torch.msort(x))",
                   {"x:float32[2,5] = nan, inf, 3.4028234e38, nan, -inf, inf, 0"}));
  EXPECT_TRUE(
      MatchesTorch("(x.sort(), x.sort(0, True), x.argsort(dim=1, descending=True, stable=True), torch.msort(x))",
                   {"x:float64[2,5] = nan, inf, 3.4028234e38, nan, -inf, inf, 0"}));
}

TEST(Sort, OfAScalar) {
  EXPECT_TRUE(MatchesTorch("(x.sort(), x.topk(1), x.kthvalue(1), x.median(0), x.mode(), torch.quantile(x, 0.5))",
                           {"x:float32[]"}));
}

TEST(TopK, TakesARunTimeCount) {
  EXPECT_TRUE(
      MatchesTorch("(x.topk(k), x.topk(2, 1, False), x.kthvalue(k, 1, True))", {"x:float32[n,5]", "k:int in 1..5"}));
}

TEST(TopK, OfIntegersGivesValuesButNoIndices) {
  EXPECT_TRUE(MatchesTorch("(x.topk(2)[0], x.kthvalue(3)[0], x.mode()[0])", {"x:int64[n,40] in 0..9"}));
  EXPECT_TRUE(IsRefused("x.topk(2)", {"x:int64[40]"}, "equal integers"));
  EXPECT_TRUE(IsRefused("x.kthvalue(2)", {"x:int64[40]"}, "equal integers"));
  EXPECT_TRUE(IsRefused("x.mode()", {"x:int64[40]"}, "equal integers"));
}

TEST(Median, TakesTheLowerMiddle) {
  EXPECT_TRUE(MatchesTorch("(x.median(), x.nanmedian(), x.median(1), x.nanmedian(0, True))", {"x:float32[n,m]"}));
  EXPECT_TRUE(MatchesTorch("(x.median(), x.nanmedian(), x.median(1), x.nanmedian(1))",
                           {"x:float32[4,4] = 1, nan, 3, nan, 2, 2, -inf, 0, inf, 5, nan, 5, -inf, -inf, -inf, -inf"}));
  EXPECT_TRUE(MatchesTorch("(x.median(), x.median(1))", {"x:int64[n,6] in 0..3"}));
}

TEST(Mode, TakesTheSmallestOfTheMostFrequent) {
  EXPECT_TRUE(MatchesTorch("(x.mode(), x.float().mode(0, True))", {"x:int64[n,9] in 0..3"}));
}

TEST(Quantile, InterpolatesInEveryWay) {
  EXPECT_TRUE(
      MatchesTorch("(torch.quantile(x, q), torch.quantile(x, 0.3, 1, True), torch.quantile(x, q, 0, "
                   "interpolation='lower'), torch.quantile(x, q, 0, interpolation='higher'), torch.quantile(x, q, 0, "
                   "interpolation='nearest'), torch.quantile(x, q, 0, interpolation='midpoint'))",
                   {"x:float32[n,m]", "q:float32[3] = 0, 0.4, 1"}));
  EXPECT_TRUE(MatchesTorch("(torch.quantile(x, 0.4, 1), torch.nanquantile(x, 0.4, 1))",
                           {"x:float32[3,3] = 1, nan, 3, nan, nan, nan, 4, 2, 9"}));
}

TEST(SearchSorted, OnEitherSide) {
  EXPECT_TRUE(
      MatchesTorch("(torch.searchsorted(s.sort()[0], x), torch.searchsorted(s, x, side='right', sorter=s.argsort()), "
                   "torch.bucketize(x, s.flatten().sort()[0], right=True, out_int32=True))",
                   {"s:int64[2,n] in 0..5", "x:int32[2,m] in -1..6"}));
  EXPECT_TRUE(MatchesTorch("(torch.bucketize(x, s), torch.bucketize(x, s, right=True), torch.bucketize(0.5, s))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50",
                            "s:float32[5] = -inf, 0, 1, 1, nan"}));
}

}  // namespace
}  // namespace tsonnx::testing
