#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Embedding, IsOneGather) {
  const std::vector<std::string> inputs = {"w:const float32[5,3]", "i:int32[n,t] in 0..4"};
  EXPECT_TRUE(MatchesTorch("torch.embedding(w, i, 2)", inputs));
  EXPECT_EQ(ExportOf("torch.embedding(w, i)", inputs).ops, std::vector<std::string>{"Gather"});
}

const std::vector<std::string> kBags = {"w:const float32[5,3]", "i:int64[n] in 0..4", "o:int64[5] = 0, 0, 1, 4, 4",
                                        "s:float32[n]"};
const Settings kLookups{.sizes = {{4}, {9}}};

TEST(EmbeddingBag, GivesZerosForEmptyBagsInEveryMode) {
  EXPECT_TRUE(MatchesTorch("[torch.embedding_bag(w, i, o, False, mode)[0] for mode in [0, 1, 2]]", kBags, kLookups));
}

TEST(EmbeddingBag, LeavesOutPadding) {
  EXPECT_TRUE(MatchesTorch(
      "[torch.embedding_bag(w, i, o, False, mode, False, None, False, -2)[0] for mode in [0, 1, 2]]", kBags, kLookups));
}

TEST(EmbeddingBag, WeighsSamplesAndTakesALastOffset) {
  EXPECT_TRUE(
      MatchesTorch("torch._embedding_bag(w, i, torch.cat([o, torch.tensor([i.size(0)])]), False, 0, False, s, True)[0]",
                   kBags, kLookups));
}

TEST(EmbeddingBag, RefusesWhatOnlyTheBackwardPassReads) {
  EXPECT_TRUE(IsRefused("torch.embedding_bag(w, i, o)[1]", kBags, "offset2bag"));
}

TEST(EmbeddingRenorm, ShrinksOnlyTheRowsLookedUp) {
  EXPECT_TRUE(MatchesTorch(R"(
a, b = w.clone(), w.clone()
torch.embedding_renorm_(a, i, 0.8, 2.0)
return a, torch._no_grad_embedding_renorm_(b, i, 1.0, 1.0), b)",
                           {"w:float32[5,3]", "i:int64[n,2] in 0..3"}));
}

}  // namespace
}  // namespace tsonnx::testing
