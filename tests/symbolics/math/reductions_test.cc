#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Sum, OverAnyAxes) {
  EXPECT_TRUE(MatchesTorch("(x.sum(), x.sum([0, -1], True), x.mean(), x.mean(-1), x.prod(), x.prod(0, True))",
                           {"x:float32[n,3,m]"}));
  EXPECT_TRUE(
      MatchesTorch("(x.sum(0), x.mean(-1, True), x.prod(0), x.logsumexp(0), x.any(0), x.max(0), x.argmin(0, True))",
                   {"x:float32[]"}));
}

TEST(Sum, WidensIntegers) {
  EXPECT_TRUE(MatchesTorch(
      "(x.sum(), x.prod(0), b.sum(), b.sum(dtype=torch.bool), x.sum(dtype=torch.float32), x.mean(dtype=torch.float64))",
      {"x:int32[n] in 2000..3000", "b:bool[n]"}));
  EXPECT_TRUE(MatchesTorch("x.sum()", {"x:int64[2] = 9007199254740993, 2"}));
}

TEST(Sum, OfComplexNumbers) {
  EXPECT_TRUE(MatchesTorch("(x.sum(), x.mean(-1), x.sum(0, True))", {"x:complex64[n,3]"}));
}

TEST(Sum, SkippingNaN) {
  EXPECT_TRUE(MatchesTorch("(x.nansum(), x.nansum(1), x.nanmean(), x.nanmean(0, True))",
                           {"x:float32[4,4] = 1, nan, 3, nan, 2, 2, -inf, 0, inf, 5, nan, 5, -inf, -inf, -inf, -inf"}));
}

TEST(Mean, IsOneNodeWhenTheAxisIsNotEmpty) {
  EXPECT_EQ(ExportOf("x.mean(-1)", {"x:float32[n,4]"}).ops, (std::vector<std::string>{"ReduceMean"}));
}

TEST(SumToSize, DecidesAtRunTime) {
  EXPECT_TRUE(
      MatchesTorch("(x.sum_to_size([3, 1]), x.sum_to_size([1, 1, x.size(2)]), x.sum_to_size([x[:1].size(0), 3, 1]))",
                   {"x:float32[n,3,m]"}));
}

TEST(Trace, OfAnyMatrix) { EXPECT_TRUE(MatchesTorch("torch.trace(x)", {"x:int32[n,m]"})); }

TEST(LogSumExp, SurvivesInfinities) {
  EXPECT_TRUE(MatchesTorch("(x.logsumexp(1), x.logsumexp([0, 1], True))",
                           {"x:float32[4,4] = 1, nan, 3, nan, 2, 2, -inf, 0, inf, 5, nan, 5, -inf, -inf, -inf, -inf"}));
  EXPECT_TRUE(MatchesTorch("x.logsumexp(0)", {"x:float32[n,m] in 500..900"}));
}

TEST(Extremes, PropagateNaNAndTakeTheFirstTie) {
  EXPECT_TRUE(
      MatchesTorch("(x.max(), x.min(), x.amax([0, 1], True), x.amin(-1), torch.aminmax(x, dim=0), x.max(1), x.min(0, "
                   "True), x.argmax(), x.argmin(1), x.argmax(keepdim=True))",
                   {"x:float32[4,4] = 1, nan, 3, nan, 2, 2, -inf, 0, inf, 5, nan, 5, -inf, -inf, -inf, -inf"}));
  EXPECT_TRUE(
      MatchesTorch("(x.max(), x.min(), x.amax([0, 1], True), x.amin(-1), torch.aminmax(x, dim=0), x.max(1), x.min(0, "
                   "True), x.argmax(), x.argmin(1), x.argmax(keepdim=True))",
                   {"x:float32[n,m]"}));
  EXPECT_TRUE(
      MatchesTorch("(x.max(), x.min(), x.amax([0, 1], True), x.amin(-1), torch.aminmax(x, dim=0), x.max(1), x.min(0, "
                   "True), x.argmax(), x.argmin(1), x.argmax(keepdim=True))",
                   {"x:int64[2,9] = 2147483648, 1, 2, 3, 3, 9007199254740993, 9007199254740992"}));
  EXPECT_TRUE(MatchesTorch("(x.max(), x.amin(0), x.max(1))", {"x:bool[n,m]"}));
}

TEST(AnyAndAll, OfAnyDType) {
  EXPECT_TRUE(MatchesTorch(
      "(x.any(), x.all(), x.any(1, True), x.all([0, 1]), torch.count_nonzero(x), torch.count_nonzero(x, [0]))",
      {"x:uint8[n,m] in 0..1"}));
  EXPECT_TRUE(MatchesTorch(
      "(x.any(), x.all(), x.any(1, True), x.all([0, 1]), torch.count_nonzero(x), torch.count_nonzero(x, [0]))",
      {"x:bool[n,m] in 0..1"}));
}

}  // namespace
}  // namespace tsonnx::testing
