#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

TEST(Slice, ClampsItsBounds) {
  EXPECT_TRUE(MatchesTorch("x[1:], x[:-2], x[-100:100:3], x[3:1], x[:, x.size(0):], torch.slice_copy(x, 1, None, 2)",
                           {"x:float32[n,m]"}));
}

TEST(Slice, TakesRunTimeBounds) {
  EXPECT_TRUE(MatchesTorch("x[a:b:c], x[:, int(t)::int(t)]", {"x:float32[n,7]", "a:int in -9..9", "b:int in -9..9",
                                                              "c:int in 1..3", "t:int64[1] in 1..3"}));
}

TEST(Slice, WritesBackInAFewNodes) {
  EXPECT_EQ(ExportOf("x[:, :2] = y\nreturn x", {"x:float32[n,5]", "y:float32[n,2]"}).ops, (Ops{"Slice", "Concat"}));
  EXPECT_EQ(ExportOf("x[1] = y\nreturn x", {"x:float32[3,n]", "y:float32[n]"}).ops, Ops{"ScatterND"});
}

TEST(Slice, WritesBackThroughChains) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
tail = y[1:]
y[:, 1:-1].add_(1)
y[::2, 1::3].mul_(2)
y[a:b].neg_()
y[:, a:b:2].sub_(5)
y.narrow(1, -3, 2)[:, -1] = 7.
return y, tail)",
                           {"x:float32[n,6]", "a:int in -7..7", "b:int in -7..7"}));
}

TEST(Narrow, CountsFromEitherEnd) {
  EXPECT_TRUE(
      MatchesTorch("x.narrow(1, k, 2), x.narrow(1, -2, 2), x.narrow(1, t, 1), x.narrow(1, 6, 0), x.narrow_copy(0, 0, "
                   "x.size(0) // 2)",
                   {"x:float32[n,6]", "k:int in -6..-2", "t:int64[] in 0..5"}));
  EXPECT_TRUE(IsRefused("x.narrow(0, 2, 2)", {"x:float32[3]"}, "do not fit"));
}

TEST(Select, ReadsAndWritesAnyIndex) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
y[k] += 1
y[:, :, k] *= 2
y[:, :, -1] = 0.
return y, y[k], torch.select_copy(x, -1, 1))",
                           {"x:float32[3,n,3]", "k:int in -3..2"}));
  EXPECT_TRUE(IsRefused("x[3]", {"x:float32[3]"}, "out of range"));
}

TEST(SliceScatter, ReplacesAPart) {
  EXPECT_TRUE(
      MatchesTorch("x.slice_scatter(y, 1, 1, 3), x.slice_scatter(y, -1, 0, None, 3), x.select_scatter(y[:, 0], 1, -2)",
                   {"x:float32[n,5]", "y:float32[n,2]"}));
}

}  // namespace
}  // namespace tsonnx::testing
