#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(ListConversion, NumbersTakeDefaultDTypes) {
  EXPECT_TRUE(
      MatchesTorch("torch.tensor(len(x)), torch.tensor(f), torch.as_tensor(f), torch.tensor(f > 0), "
                   "torch.tensor(f, dtype=torch.int32)",
                   {"x:float32[n]", "f:float in -3..3"}));
}

TEST(ListConversion, NestedLists) {
  EXPECT_TRUE(
      MatchesTorch("torch.tensor(x.shape), torch.tensor([[f, 1.0], [2.0, 3.0]]), torch.as_tensor([True, f > 0]), "
                   "torch.tensor([[len(x)], [2]], dtype=torch.float64), torch.tensor(x.shape[2:], dtype=torch.int32)",
                   {"x:float32[n,2]", "f:float"}));
  EXPECT_TRUE(IsRefused("torch.tensor(x.shape[1:])", {"x:float32[n]"}, "pass a dtype"));
}

TEST(ListConversion, AsTensorSharesUnlessItConverts) {
  EXPECT_TRUE(
      MatchesTorch("y = x + 1\ntorch.as_tensor(y).add_(1)\ntorch.as_tensor(y, dtype=torch.float64).add_(1)\nreturn y",
                   {"x:float32[n]"}));
}

TEST(ListConversion, ToList) {
  EXPECT_TRUE(MatchesTorch("a: List[List[float]] = x.tolist()\nb: bool = p.tolist()\nreturn a[1][0], len(a[0]), b",
                           {"x:float32[2,n]", "p:bool[]"}));
  EXPECT_TRUE(
      MatchesTorch("a: List[List[int]] = x.tolist()\nreturn a[-1][1], len(a), torch.tensor(a)", {"x:int64[n,2]"}));
  EXPECT_TRUE(IsRefused("a: List[List[int]] = x.tolist()\nreturn len(a)", {"x:int64[n,m]"}, "only one level"));
}

}  // namespace
}  // namespace tsonnx::testing
