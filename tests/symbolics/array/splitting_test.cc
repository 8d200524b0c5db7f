#include <algorithm>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

TEST(Split, GivesAListForAStaticAxis) {
  EXPECT_TRUE(MatchesTorch(
      "x.split(3, 1), x.split([2, 0, 5], -1), x.chunk(3, 1), x.chunk(6, 1), x[:, :2].unbind(1), x.split(9, 1)",
      {"x:float32[n,7]"}));
  EXPECT_TRUE(MatchesTorch("torch.split_copy(x, 2), torch.split_with_sizes_copy(x, [1, 2]), torch.unbind_copy(x)",
                           {"x:int64[3,n]"}));
}

TEST(Split, GivesASequenceForADynamicAxis) {
  EXPECT_TRUE(MatchesTorch("x.split(2), x.chunk(3), x.chunk(4), x.unbind(), x.tensor_split(k)",
                           {"x:float32[n,2]", "k:int in 1..4"}, {.sizes = {{0}, {1}, {2}, {4}, {5}, {6}, {9}}}));
}

TEST(Split, TakesLengthsOfRunTimeCount) {
  EXPECT_TRUE(MatchesTorch("lengths: List[int] = k.tolist()\nreturn torch.arange(int(k.sum())).split(lengths)",
                           {"k:int64[n] in 0..3"}, {.sizes = {{1}, {3}, {4}}}));
}

TEST(Split, IsStaticWhenUnpacked) {
  const std::string program = "a, b = x.chunk(2)\nc, d = x.split(4)\nreturn a, b, c, d";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n]"}, {.sizes = {{5}, {6}, {8}}}));
  const Ops ops = ExportOf(program, {"x:float32[n]"}).ops;
  EXPECT_EQ(std::ranges::count(ops, "SplitToSequence"), 0);
}

TEST(TensorSplit, CutsAtSectionsOrIndices) {
  EXPECT_TRUE(MatchesTorch("x.tensor_split(3), x.tensor_split([1, -1]), x.tensor_split([4, 2], 1), x.tensor_split(i)",
                           {"x:float32[n,5]", "i:int64[2] in 0..4"}));
  EXPECT_TRUE(
      MatchesTorch("x.hsplit(2), x.vsplit([1]), x.dsplit(3), x[:, :, 0].flatten().hsplit([2])", {"x:float32[n,4,3]"}));
  EXPECT_TRUE(IsRefused("x.hsplit(2)", {"x:float32[3]"}, "not divisible"));
}

TEST(Split, PiecesWriteBack) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
a, b, c = y.split([1, 3, 2], 1)
b.add_(1)
y.chunk(2, 1)[1].mul_(2)
y.unbind(1)[2].neg_()
y.tensor_split(2)[1].sub_(4)
return y, a, b, c)",
                           {"x:float32[n,6]"}));
}

}  // namespace
}  // namespace tsonnx::testing
