#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

TEST(Reshape, TakesRunTimeSizesAndAWildcard) {
  EXPECT_TRUE(
      MatchesTorch("x.view(-1, 2), x.reshape(x.size(1), x.size(0), 4), torch._unsafe_view(x, [-1]), "
                   "torch.view_copy(x, [2, -1]), x.ravel()",
                   {"x:float32[n,m,4]"}));
  EXPECT_TRUE(MatchesTorch("x.view_as(y), x.reshape_as(y)", {"x:int64[n,6]", "y:bool[2,n,3]"}));
  EXPECT_TRUE(MatchesTorch("torch._reshape_alias(x, [6], [1]), torch._reshape_alias_copy(x, [3, 2], [2, 1])",
                           {"x:float32[2,3]"}));
}

TEST(Reshape, FlattensAndUnflattens) {
  EXPECT_TRUE(
      MatchesTorch("x.flatten(), x.flatten(1), x.flatten(0, -2), x.flatten(1, 1), s.flatten(), "
                   "x.unflatten(-1, [2, -1]), x.unflatten(0, [1, -1])",
                   {"x:float32[n,m,6]", "s:float32[]"}));
}

TEST(Reshape, SharesWritesWithAContiguousTensor) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
a = y.flatten()
b = y.reshape(-1, 2).unsqueeze(0)
a.add_(1)
b.mul_(2)
y.ravel().sub_(3)
y.unflatten(1, [2, 2]).neg_()
return y, a, b)",
                           {"x:float32[n,4]"}));
}

TEST(Reshape, CopiesOnlyWhenStridesCannotShowTheShape) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
y.transpose(0, 1).reshape(-1).zero_()
y.transpose(0, 1).reshape(3, 2, 2, 2).add_(1)
y[:, :, ::2].reshape(6, 2).mul_(3)
return y)",
                           {"x:float32[2,3,4]"}));
}

TEST(Reshape, RefusesAWriteThatMayOrMayNotBeShared) {
  EXPECT_TRUE(IsRefused("y = x.clone()\ny.t().reshape(-1).zero_()\nreturn y", {"x:float32[n,m]"}, "memory"));
}

TEST(Resize, KeepsTheFirstElements) {
  EXPECT_TRUE(MatchesTorch("y = x.clone()\nz = y.view(-1)\nz.resize_([x.size(0), 2]).add_(1)\nreturn y, z",
                           {"x:float32[n,3]"}));
  EXPECT_TRUE(IsRefused("x.clone().resize_([4])", {"x:float32[n]"}, "may add elements"));
  EXPECT_TRUE(IsRefused("x.clone().t().resize_([4])", {"x:float32[2,3]"}, "contiguous"));
}

TEST(Squeeze, NeedsNoBranchWhenProvable) {
  const std::string program = "x.squeeze(1), x.squeeze(-1), x.squeeze([1, 2]), y.squeeze(), y.sum().squeeze(0)";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,1,3]", "y:float32[1,2,1]"}));
  EXPECT_EQ(ExportOf("x.squeeze([1, 2])", {"x:float32[n,1,3]"}).ops, Ops{"Squeeze"});
}

TEST(Squeeze, DecidesAtRunTimeOtherwise) {
  EXPECT_TRUE(
      MatchesTorch("x.squeeze(), x.squeeze(0), x.squeeze([0, 1, 2]), torch.squeeze_copy(x), torch.squeeze_copy(x, 2)",
                   {"x:float32[n,1,m]"}, {.sizes = {{2, 3}, {1, 3}, {2, 1}, {1, 1}, {0, 1}}}));
}

TEST(Squeeze, LeavesATensorThatOtherViewsTake) {
  EXPECT_TRUE(
      MatchesTorch("y = x.squeeze(-1)\nreturn y.squeeze(-1).squeeze(0), y.unsqueeze(-1), y.flatten(), y.view(-1, 1)",
                   {"x:float32[n,m]"}, {.sizes = {{2, 3}, {1, 3}, {2, 1}, {1, 1}}}));
  EXPECT_TRUE(MatchesTorch("y = x.clone()\ny.squeeze(0).add_(1)\nreturn y", {"x:float32[n,2]"}));
}

TEST(Unsqueeze, AddsAxes) {
  EXPECT_TRUE(MatchesTorch("x.unsqueeze(0), x.unsqueeze(-1), torch.unsqueeze_copy(x, 1), x.clone().unsqueeze_(1)",
                           {"x:bool[n,2]"}));
  EXPECT_TRUE(
      MatchesTorch("torch.atleast_1d(s), torch.atleast_2d(v), torch.atleast_3d(v), torch.atleast_1d([s, v]), "
                   "torch.atleast_2d([s, m]), torch.atleast_3d([s, m])",
                   {"s:float32[]", "v:float32[n]", "m:float32[n,2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
