#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

TEST(Index, IsOneNodeForOneIndex) {
  EXPECT_TRUE(MatchesTorch("x[i], x[:, i.int()], x[:, i[0, 0]], x[x > 0], x[:, x[0] > 0]",
                           {"x:float32[3,3,n]", "i:int64[2,k] in -3..2"}));
  EXPECT_EQ(ExportOf("x[:, i]", {"x:float32[n,3]", "i:int64[k]"}).ops, Ops{"Gather"});
  EXPECT_EQ(ExportOf("x[m]", {"x:float32[n,3]", "m:bool[n]"}).ops, Ops{"Compress"});
}

TEST(Index, PlacesTheBroadcastAxesAsNumPyDoes) {
  EXPECT_TRUE(MatchesTorch("x[i, j], x[:, i, j], x[i, :, j], x[:, i, :, j], x[i, j, i, j], x[m, 1:, j[:1]]",
                           {"x:float32[3,3,3,3]", "i:int64[n,1] in -3..2", "j:int64[k] in -3..2", "m:bool[3]"}));
}

TEST(Index, RejectsWhatPyTorchRejects) {
  EXPECT_TRUE(IsRefused("x[m]", {"x:float32[3]", "m:bool[2]"}, "does not match"));
  EXPECT_TRUE(IsRefused("x[x]", {"x:float32[3]"}, "is no index"));
}

TEST(IndexPut, AssignsBroadcastValues) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
y[i] = v
y[:, i] += 1
y[:, i, i] = v[:2]
y[i, :, i] = v[:1]
return y)",
                           {"x:float32[3,3,3]", "i:int64[2] = -1, 0", "v:float32[3]"}));
}

TEST(IndexPut, AccumulatesEveryRepeat) {
  EXPECT_TRUE(
      MatchesTorch("x.index_put([i], v, True), x.index_put([i, j], v, True), x.index_put([None, i, j], v[0], True), "
                   "x.index_put([x > 0], v[0], True)",
                   {"x:float32[3,3,2]", "i:int64[n,1] in -3..2", "j:int64[k] in -2..1", "v:float32[2]"}));
}

TEST(IndexPut, AssignsUnderAMask) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
y[x > 0] = 2.
y[m] = v
y[:, v > 0] = 3.
y[x < 0] = x[x < 0] * 2
y[m, 1] = x[m, 0]
return y)",
                           {"x:float32[n,3]", "m:bool[n]", "v:float32[3]"}));
  EXPECT_EQ(ExportOf("x[m] = 0.\nreturn x", {"x:float32[n]", "m:bool[n]"}).ops, Ops{"Where"});
}

TEST(MaskedIndex, IgnoresIndicesOutsideTheMask) {
  EXPECT_TRUE(MatchesTorch(R"(
m = (i >= 0) & (i < x.size(0))
indices: List[Optional[Tensor]] = [i]
return torch._unsafe_masked_index(x, m, indices, 7.), torch._unsafe_masked_index_put_accumulate(x, m, indices, v))",
                           {"x:float32[n]", "i:int64[k] in -9..9", "v:float32[k]"}));
}

}  // namespace
}  // namespace tsonnx::testing
