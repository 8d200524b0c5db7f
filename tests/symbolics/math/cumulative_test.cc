#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(CumSum, WidensToInt64) {
  EXPECT_TRUE(MatchesTorch("(x.cumsum(-1), (x == 0).cumsum(0), x.cumsum(0, dtype=torch.float64))",
                           {"x:int32[n,3] = 1073741824, 0, 1073741824"}));
}

TEST(Cumulative, AlongADynamicAxis) {
  EXPECT_TRUE(MatchesTorch("(x.cumprod(0), x.cummax(0), x.cummin(-1), x.logcumsumexp(2))", {"x:float32[n,3,m]"}));
  EXPECT_TRUE(MatchesTorch("(x.cumsum(0), x.cumprod(0), x.cummax(0), x.logcumsumexp(0))", {"x:float32[]"}));
}

TEST(Cumulative, WithTiesAndNaN) {
  EXPECT_TRUE(MatchesTorch("(x.cumprod(1), x.cummax(1), x.cummin(0), x.logcumsumexp(1))",
                           {"x:float32[4,4] = 1, nan, 3, nan, 2, 2, -inf, 0, inf, 5, nan, 5, -inf, -inf, -inf, -inf"}));
  EXPECT_TRUE(MatchesTorch("(x.cumprod(0), x.cummax(0))", {"x:int32[n] in -3..3"}));
}

TEST(CumSum, DoesNotDriftOverALongLane) { EXPECT_TRUE(MatchesTorch("x.cumsum(0)", {"x:float32[200000] = 0.1"})); }

TEST(CumProd, StaysZeroAfterAZero) {
  EXPECT_TRUE(MatchesTorch("torch.cat([x[:1] * 0, x]).cumprod(0)", {"x:float32[40] = 1e30"}));
}

TEST(Diff, OfAnyOrder) {
  EXPECT_TRUE(MatchesTorch("(torch.diff(x), torch.diff(x, 2, 0, y, y), torch.diff(x > 0), torch.diff(x, 0, 0, y))",
                           {"x:float32[n,m]", "y:int64[1,m]"}));
}

TEST(Trapezoid, WithAnySpacing) {
  EXPECT_TRUE(
      MatchesTorch("(torch.trapezoid(y, dx=2), torch.trapezoid(y, x, dim=0), torch.cumulative_trapezoid(y, y * 2), "
                   "torch.cumulative_trapezoid(y, x, dim=0))",
                   {"y:float32[n,4]", "x:int64[n]"}));
}

TEST(Gradient, WithAnySpacing) {
  EXPECT_TRUE(
      MatchesTorch("(torch.gradient(y), torch.gradient(y, spacing=2.0, edge_order=2), torch.gradient(y, spacing=[x], "
                   "dim=[1]), torch.gradient(y, spacing=[x], dim=[1], edge_order=2))",
                   {"y:float32[n,5]", "x:float32[5] = 0, 1, 3, 3.5, 7"}, {.sizes = {{3}, {6}}}));
}

TEST(Gradient, KeepsTheStepsOfLargeIntegers) {
  EXPECT_TRUE(MatchesTorch("torch.gradient(t + 1700000000000000000)", {"t:int64[5] in 0..50"}));
}

TEST(Cumulative, GradientOfProductsWithZeros) {
  EXPECT_TRUE(MatchesTorch("torch.cumprod_backward(torch.ones_like(x), x, 1, x.cumprod(1))",
                           {"x:float32[n,6] = 0, 2, 0, 1e15, 1e15, 1e15"}));
  EXPECT_TRUE(MatchesTorch("torch.cumprod_backward(x.cos(), x, -1, x.cumprod(-1))", {"x:float32[n,m] in 0.5..1.5"}));
  EXPECT_TRUE(MatchesTorch("torch.cumprod_backward(x.cos(), x, 0, x.cumprod(0))", {"x:float32[n,2] = 2, 0, -1"}));
  EXPECT_TRUE(MatchesTorch("torch.cumprod_backward(x.cos(), x, 0, x.cumprod(0))", {"x:float32[]"}));
  EXPECT_TRUE(MatchesTorch("torch.cumprod_backward(x, x, 0, x.double().cumprod(0)).float()", {"x:float32[n] in 1..2"}));
}

TEST(Cumulative, DiffOfOrderZeroKeepsItsDType) {
  EXPECT_TRUE(MatchesTorch("x.diff(0, -1, y)", {"x:int32[n]", "y:float32[2]"}));
  EXPECT_TRUE(MatchesTorch("x.diff(2, -1, y)", {"x:int32[n]", "y:float32[2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
