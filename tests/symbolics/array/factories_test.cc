#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Factories, TakeTheDefaultDTypeOrTheValues) {
  EXPECT_TRUE(MatchesTorch(
      "torch.zeros(x.size(0), 2), torch.ones([k], dtype=torch.bool), torch.full([2], 3), torch.full([k], f), "
      "torch.full([], True), torch.scalar_tensor(k), torch.zeros([k], dtype=torch.complex64)",
      {"x:int32[n]", "k:int in 0..3", "f:float"}));
}

TEST(Factories, TakeTheDTypeOfTheirPattern) {
  EXPECT_TRUE(MatchesTorch(
      "x.new_zeros([x.size(0), 2], dtype=None), x.new_ones([]), x.new_full([2], 3.7), torch.zeros_like(x), "
      "torch.ones_like(x, dtype=torch.float16), torch.full_like(x, 9007199254740993, dtype=torch.int64), "
      "torch.ones_like(x.squeeze(0))",
      {"x:int32[n,2]"}));
}

TEST(Factories, TakeAShapeOfRunTimeLength) {
  EXPECT_TRUE(MatchesTorch("shape: List[int] = sizes.tolist()\nreturn torch.ones(shape)", {"sizes:int64[n] in 1..2"}));
}

TEST(Factories, GiveEmptyTensorsTheirShape) {
  EXPECT_TRUE(MatchesTorch(
      "torch.empty([x.size(0)]), torch.empty_like(x), x.new_empty([2]), torch.empty_strided([2, 3], [1, 2])",
      {"x:float64[n]"}, {.compare_values = false}));
  EXPECT_TRUE(IsRefused("torch.zeros([-1]) + x", {"x:float32[1]"}, "negative size"));
}

}  // namespace
}  // namespace tsonnx::testing
