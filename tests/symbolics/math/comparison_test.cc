#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Comparison, OfEveryKind) {
  EXPECT_TRUE(
      MatchesTorch("(torch.eq(x, y), torch.ne(x, y), torch.lt(x, y), torch.le(x, y), torch.gt(x, y), torch.ge(x, y))",
                   {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                    "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.eq(x, y), torch.ne(x, y), torch.lt(x, y), torch.le(x, y), torch.gt(x, y), torch.ge(x, y))",
                   {"x:int64[6,1] = 9007199254740993, -9007199254740993, 2147483648, -7, 7, 0",
                    "y:int64[4] = 3, -2, 1, 4294967295"}));
  EXPECT_TRUE(
      MatchesTorch("(torch.eq(x, y), torch.ne(x, y), torch.lt(x, y), torch.le(x, y), torch.gt(x, y), torch.ge(x, y))",
                   {"x:bool[2,1] = 0, 1", "y:bool[2] = 0, 1"}));
  EXPECT_TRUE(MatchesTorch("(x > 0.5, x == 2)", {"x:int32[n] in 0..3"}));
  EXPECT_TRUE(MatchesTorch("(x == x, x != torch.real(x))", {"x:complex64[n]"}));
}

TEST(Equal, ComparesShapesFirst) {
  EXPECT_TRUE(MatchesTorch("(torch.equal(x, y), torch.equal(x, x), torch.equal(x, x[None]))",
                           {"x:float32[n] = 1", "y:float32[m] = 1"}));
}

TEST(IsClose, HandlesInfinityAndNaN) {
  EXPECT_TRUE(MatchesTorch("(torch.isclose(x, y), torch.isclose(x, y, 0.5, 0.3, True), torch.allclose(x, y))",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
  EXPECT_TRUE(MatchesTorch("torch.isclose(x, y, 0.2, 1.0)", {"x:int64[n] in 0..9", "y:int64[n] in 0..9"}));
}

TEST(IsIn, TakesTensorsAndNumbers) {
  EXPECT_TRUE(MatchesTorch("(torch.isin(x, y), torch.isin(x, 2, invert=True), torch.isin(1, y))",
                           {"x:int64[n,2] in 0..5", "y:int32[m] in 0..5"}));
}

TEST(Classification, OfEveryKind) {
  EXPECT_TRUE(MatchesTorch(
      "(torch.isnan(x), torch.isinf(x), torch.isfinite(x), torch.isreal(x), torch.isposinf(x), torch.isneginf(x))",
      {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch(
      "(torch.isnan(x), torch.isinf(x), torch.isfinite(x), torch.isreal(x), torch.isposinf(x), torch.isneginf(x))",
      {"x:int64[n]"}));
  EXPECT_TRUE(MatchesTorch("(torch.isnan(x), torch.isinf(x), torch.isfinite(x), torch.isreal(x))", {"x:complex64[n]"}));
}

TEST(Where, Promotes) {
  EXPECT_TRUE(
      MatchesTorch("(torch.where(c, x, y), torch.where(c, 1, y), torch.where(c, 0.5, 2), torch.where(c, c, ~c), "
                   "torch.where(c, z, x))",
                   {"c:bool[n,1]", "x:float32[m]", "y:int64[m]", "z:complex64[m]"}));
}

TEST(MaskedFill, KeepsTheDType) {
  EXPECT_TRUE(MatchesTorch("(x.masked_fill(c, float('-inf')), y.masked_fill(c, 2.7), x.masked_fill(c, v))",
                           {"c:bool[m]", "x:float16[n,m]", "y:int32[m]", "v:int64[]"}));
}

TEST(MaskedFill, RefusesAMaskThatIsNotBool) {
  EXPECT_TRUE(IsRefused("x.masked_fill(c, 0)", {"x:float32[n]", "c:uint8[n]"}, "boolean masks"));
}

TEST(Extremes, OfTwoTensors) {
  EXPECT_TRUE(MatchesTorch("(torch.maximum(x, y), torch.minimum(x, y), torch.fmax(x, y), torch.fmin(x, y))",
                           {"x:float32[8,1] = nan, inf, -inf, 0, -0.0, 1, -7.5, 0.25",
                            "y:float32[8] = nan, inf, -inf, 0, -0.0, 0.1, -2, 7.5"}));
  EXPECT_TRUE(MatchesTorch("(torch.maximum(x, y), torch.minimum(x, y), torch.fmax(x, y), torch.fmin(x, y))",
                           {"x:int64[6,1] = 9007199254740993, -9007199254740993, 2147483648, -7, 7, 0",
                            "y:int64[4] = 3, -2, 1, 4294967295"}));
  EXPECT_TRUE(MatchesTorch("(torch.maximum(x, y), torch.minimum(x, y), torch.fmax(x, y), torch.fmin(x, y))",
                           {"x:bool[2,1] = 0, 1", "y:bool[2] = 0, 1"}));
}

TEST(Clamp, TakesAnyBounds) {
  EXPECT_TRUE(MatchesTorch("(x.clamp(-1, 2), x.clamp(2, 1), x.clamp(min=0), x.clamp_max(1), x.clamp(float('nan'), 1))",
                           {"x:float32[12] = nan, inf, -inf, 0, -0.0, 1, -1, 1e-7, -0.5, 2.5, -30, 50"}));
  EXPECT_TRUE(MatchesTorch("(x.clamp(y, y + 1), x.clamp(0, 2147483647), x.clamp(max=0.5))",
                           {"x:int64[6,1] = 9007199254740993, -9007199254740993, 2147483648, -7, 7, 0",
                            "y:int64[4] = 3, -2, 1, 4294967295"}));
  EXPECT_TRUE(MatchesTorch("x.clamp(0, x.size(0) - 1)", {"x:float32[n] in -3..9"}));
}

TEST(Clamp, IsOneNode) {
  EXPECT_EQ(ExportOf("x.clamp(0, 6)", {"x:float32[n]"}).ops, (std::vector<std::string>{"Clip"}));
}

}  // namespace
}  // namespace tsonnx::testing
