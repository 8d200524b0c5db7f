#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Scatter, TakesALargerSourceOrAValue) {
  EXPECT_TRUE(
      MatchesTorch("x.scatter(1, i, s), x.scatter(-1, i, 2.), x.sum().scatter(0, z, x.sum() + 1), x.scatter_add(1, "
                   "i.repeat(1, 2), s)",
                   {"x:float32[n,3]", "i:int64[n,2] = 2, 0", "s:float32[n,5]", "z:int64[] = 0"}));
}

TEST(ScatterReduce, CountsRepeatsWithAndWithoutSelf) {
  const std::string program = R"(
results = [x.scatter(0, i, s, reduce='multiply')]
for how in ('sum', 'prod', 'mean', 'amax', 'amin'):
  results.append(x.scatter_reduce(0, i, s, how))
  results.append(x.scatter_reduce(0, i, s, how, include_self=False))
return results)";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[4]", "i:int64[k] in 0..2", "s:float32[k]"}));
  EXPECT_TRUE(MatchesTorch(program, {"x:int64[4] in -9..9", "i:int64[k] in 0..2", "s:int64[k] in -9..9"}));
}

TEST(ScatterReduce, PropagatesNaN) {
  EXPECT_TRUE(
      MatchesTorch("x.scatter_reduce(0, i, s, 'amax'), x.scatter_reduce(0, i, s, 'amin', include_self=False)",
                   {"x:float32[3] = 1, nan, -inf", "i:int64[5] = 0, 0, 0, 1, 2", "s:float32[5] = 2, nan, 3, 4, inf"}));
}

TEST(IndexAdd, CountsRepeats) {
  EXPECT_TRUE(
      MatchesTorch("x.index_add(1, i, s, alpha=2), x.t().index_add(0, i, s.t()), x.index_reduce(1, i, s, 'mean', "
                   "include_self=False), x.index_reduce(-1, i, s, 'amax')",
                   {"x:float32[n,3]", "i:int64[k] in 0..2", "s:float32[n,k]"}));
}

TEST(IndexAdd, RejectsMismatchedShapes) {
  EXPECT_TRUE(IsRefused("x.index_add(0, i, s)", {"x:float32[3,2]", "i:int64[2]", "s:float32[2,1]"}, "must match self"));
  EXPECT_TRUE(IsRefused("x.index_add(0, i, s)", {"x:float32[3,2]", "i:int64[2]", "s:float32[3,2]"},
                        "one slice for each index"));
}

TEST(IndexCopy, ReplacesSlices) {
  EXPECT_TRUE(MatchesTorch(
      "x.index_copy(1, i, s), x.t().index_copy(0, i, s.t()), x.index_fill(1, -i, 4), x.index_fill(1, i, s.sum())",
      {"x:float32[n,3]", "i:int64[2] = 2, 0", "s:float32[n,2]"}));
}

TEST(Put, IndexesTheFlattenedTensor) {
  EXPECT_TRUE(
      MatchesTorch("x.put(i, s), x.put(i * 0, s, True)", {"x:float32[n,3]", "i:int64[2,1] = -1, 1", "s:float32[2]"}));
}

TEST(MaskedScatter, TakesTheSourceInOrder) {
  EXPECT_TRUE(MatchesTorch("x.masked_scatter(m, s)", {"x:float32[n,3]", "m:bool[3]", "s:float32[n,4]"}));
}

TEST(SegmentReduce, TakesLengthsOrOffsets) {
  EXPECT_TRUE(MatchesTorch(R"(
results = [torch.segment_reduce(x, 'mean', lengths=lengths, initial=1)]
for how in ('sum', 'prod', 'mean', 'max', 'min'):
  results.append(torch.segment_reduce(x, how, lengths=lengths))
  results.append(torch.segment_reduce(x, how, offsets=offsets))
return results)",
                           {"x:float32[5,n]", "lengths:int64[3] = 2, 0, 3", "offsets:int64[3] = 1, 1, 4"}));
}

}  // namespace
}  // namespace tsonnx::testing
