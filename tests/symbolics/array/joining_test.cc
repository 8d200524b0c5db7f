#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Cat, PromotesAndSkipsPlaceholders) {
  EXPECT_TRUE(
      MatchesTorch("torch.cat([x, i, x], -2), torch.cat([torch.empty([0], dtype=torch.float64), x], 1), "
                   "torch.cat([x]), torch.cat([z, x])",
                   {"x:float32[n,2]", "i:int64[m,2]", "z:complex64[1,2]"}));
  EXPECT_TRUE(IsRefused("torch.cat([x.sum(), x.sum()])", {"x:float32[n]"}, "0-d"));
  EXPECT_TRUE(IsRefused("pieces: List[Tensor] = []\nreturn torch.cat(pieces) + x", {"x:float32[n]"}, "non-empty"));
}

TEST(Cat, GrowsFromAPlaceholderInALoop) {
  EXPECT_TRUE(MatchesTorch("y = torch.empty([0])\nfor i in range(x.size(0)):\n  y = torch.cat([y, x * i], 1)\nreturn y",
                           {"x:float32[n,2]"}));
}

TEST(Cat, JoinsSequences) {
  EXPECT_TRUE(MatchesTorch("torch.cat(x.split(2), 0), torch.stack(x.unbind(), -1)", {"x:float32[n,3]"}));
}

TEST(Stack, AddsOrFindsItsAxis) {
  EXPECT_TRUE(MatchesTorch(
      "torch.stack([v, v.long()], -1), torch.hstack([s, v]), torch.hstack([m, m]), torch.vstack([v, m.t()]), "
      "torch.dstack([m, m]), torch.dstack([v, v]), torch.column_stack([v, m])",
      {"s:float64[]", "v:float32[n]", "m:float32[n,2]"}));
}

TEST(BlockDiag, PlacesBlocksOfAnyRank) {
  EXPECT_TRUE(MatchesTorch("torch.block_diag([s, m, v])", {"s:int64[]", "v:float32[n]", "m:float32[k,n]"}));
}

TEST(ChunkCat, PadsEachTensor) {
  EXPECT_TRUE(MatchesTorch("torch._chunk_cat([x, y], 1, 3)", {"x:float32[2,n]", "y:float32[2,4,2]"}));
}

TEST(Cat, RefusesARunTimeListOfMixedRanks) {
  EXPECT_TRUE(IsRefused("torch.cat([torch.empty(0)] + [row[None] for row in x])", {"x:float32[n,3]"}, "one rank"));
}

}  // namespace
}  // namespace tsonnx::testing
