#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(To, Casts) {
  EXPECT_TRUE(MatchesTorch(
      "x.to(torch.int32), x.to(torch.bool), x.to(i), x.type_as(i), x.to('cpu', torch.float64), x.to(x.device), "
      "i.to(dtype=torch.float16), torch._to_copy(i, dtype=torch.float32), x.to(torch.complex64), torch._cast_Long(x)",
      {"x:float32[n] in -9..9", "i:int64[2] in -9..9"}));
}

TEST(To, AliasesOnlyWhenNothingChanges) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
y.to(torch.float32).add_(1)
y.type_as(x).cpu().detach().contiguous().mul_(2)
y.to(torch.float64).zero_()
y.to(torch.float32, copy=True).zero_()
y.t().contiguous().zero_()
torch.alias_copy(y).zero_()
return y)",
                           {"x:float32[2,3]"}));
}

TEST(To, TakesEveryDeviceForTheCpu) {
  EXPECT_TRUE(ExportOf("x.cuda() + 1, x.pin_memory() + 1", {"x:float32[n]"}).warnings.empty());
}

TEST(ViewAsDType, IsExactBetweenIntegersOfOneWidth) {
  const std::string program = R"(graph(%x : Tensor):
  %int8 : int = prim::Constant[value=1]()
  %copy : Tensor = aten::view_copy(%x, %int8)
  return (%copy))";
  EXPECT_TRUE(MatchesTorch(program, {"x:uint8[n] = 0, 127, 128, 255"}));
}

TEST(Copy, BroadcastsAndCasts) {
  EXPECT_TRUE(
      MatchesTorch("x.clone().copy_(i), x.clone().fill_(2), x.clone().fill_(i.sum()), x.clone().zero_(), "
                   "i.clone().fill_(f), z.clone().copy_(i)",
                   {"x:float32[n,3]", "i:int64[3]", "f:float", "z:complex64[n,3]"}));
  EXPECT_TRUE(IsRefused("x.copy_(y)", {"x:float32[3]", "y:float32[2]"}, "does not broadcast"));
}

TEST(Alias, SharesItsStorageUnlessItIsACopy) {
  EXPECT_TRUE(
      MatchesTorch("y = x * 2\ncopy = torch.alias_copy(y)\ntorch.alias(y).add_(1)\nreturn y, copy", {"x:float32[n]"}));
}

}  // namespace
}  // namespace tsonnx::testing
