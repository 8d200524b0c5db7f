#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Logical, TakesAnyDType) {
  EXPECT_TRUE(
      MatchesTorch("(torch.logical_and(x, y), torch.logical_or(x, y), torch.logical_xor(x, y), torch.logical_not(x))",
                   {"x:float32[4,1] = 0, 0.5, nan, -0.0", "y:int64[n] in 0..1"}));
}

TEST(Bitwise, OfIntegersAndBools) {
  EXPECT_TRUE(MatchesTorch("(x & y, x | y, x ^ y, ~x)",
                           {"x:int64[6,1] = 9007199254740993, -9007199254740993, 2147483648, -7, 7, 0",
                            "y:int64[4] = 3, -2, 1, 4294967295"}));
  EXPECT_TRUE(MatchesTorch("(x & y, x | y, x ^ y, ~x)", {"x:bool[2,1] = 0, 1", "y:bool[2] = 0, 1"}));
  EXPECT_TRUE(IsRefused("x & x", {"x:float32[n]"}, "not implemented"));
}

TEST(Shift, KeepsTheSignAndSaturates) {
  EXPECT_TRUE(MatchesTorch("(x << y, x >> y, x << 3, x >> 1)",
                           {"x:int64[4,1] = 9007199254740993, -5, 0, 1", "y:int64[7] = 0, 1, 9, 62, 63, 64, -1"}));
  EXPECT_TRUE(MatchesTorch("(x << y, x >> y)", {"x:int8[n,1] in -128..127", "y:int8[10] in 0..9"}));
  EXPECT_TRUE(MatchesTorch("(x << y, x >> y)", {"x:uint8[n,1] in 0..255", "y:uint8[10] in 0..9"}));
}

}  // namespace
}  // namespace tsonnx::testing
