#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Arange, CountsIntegersExactly) {
  EXPECT_TRUE(
      MatchesTorch("n = x.size(0)\nreturn torch.arange(n), torch.arange(n, 2 * n + 1), torch.arange(n, -3, -2), "
                   "torch.arange(0, 9, k), "
                   "torch.arange(9007199254740993, 9007199254740993 + n), torch._dim_arange(x, 0)",
                   {"x:float32[n]", "k:int in 1..4"}));
}

TEST(Arange, GivesAnyDType) {
  EXPECT_TRUE(
      MatchesTorch("n = x.size(0)\nreturn torch.arange(n, dtype=torch.float16), torch.arange(0., n), torch.arange(n, "
                   "dtype=torch.uint8), "
                   "torch.arange(0.5, 3.7, 1, dtype=torch.int64), torch.arange(0.5, 3.7, 1, dtype=torch.int32)",
                   {"x:float32[n]"}));
}

TEST(Arange, CountsFractionalStepsAsPyTorchDoes) {
  EXPECT_TRUE(MatchesTorch("torch.arange(0, x.size(0), 0.1), torch.arange(1, 1.3, 0.1), torch.arange(t, -2, -0.75)",
                           {"x:float32[n]", "t:float32[] in 0..3"}));
}

TEST(Range, IncludesItsEnd) {
  EXPECT_TRUE(MatchesTorch("torch.range(0, x.size(0)), torch.range(1, 2.6, 0.5)", {"x:float32[n]"}));
}

TEST(Linspace, TakesAnyNumberOfSteps) {
  EXPECT_TRUE(
      MatchesTorch("n = x.size(0)\nreturn torch.linspace(-1, 2.5, n), torch.linspace(t, 4, n), torch.linspace(-4.5, "
                   "11.5, n, dtype=torch.int64), "
                   "torch.logspace(-1, 2, n), torch.logspace(0.5, 4, n, 2., dtype=torch.int32)",
                   {"x:float32[n]", "t:float32[]"}));
}

}  // namespace
}  // namespace tsonnx::testing
