#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

const std::vector<std::string> kClasses = {"x:float32[n,4]", "t:int64[n] in 0..3", "w:float32[4] in 0.5..2"};

TEST(NllLoss, AveragesOverTheWeightsOfWhatItCounts) {
  EXPECT_TRUE(MatchesTorch("[torch.nll_loss_nd(x, t, w, reduction, 2) for reduction in [0, 1, 2]]", kClasses));
  EXPECT_TRUE(
      MatchesTorch("torch.nll_loss_forward(x, t, w, 1, 2), torch.nll_loss_forward(x, t, None, 0, 2)", kClasses));
}

TEST(NllLoss, TakesOneSampleOrImages) {
  EXPECT_TRUE(
      MatchesTorch("torch.nll_loss_nd(v, i, None, 0), torch.nll_loss_nd(x, t)",
                   {"v:float32[3]", "i:int64[] in 0..2", "x:float32[n,3,2,k]", "t:int64[n,2,k] = 1, -100, 2, 0"}));
}

TEST(CrossEntropy, SmoothsLabelsOrProbabilities) {
  EXPECT_TRUE(
      MatchesTorch("torch.cross_entropy_loss(x, t, w, 1, 2, 0.2), torch.cross_entropy_loss(x, t, None, 0), "
                   "torch.cross_entropy_loss(x, x.sigmoid(), w, 1, -100, 0.2)",
                   kClasses));
}

// PyTorch leaves these losses of an empty batch uninitialised.
const Settings kSomeSamples{.sizes = {{1}, {7}}};

TEST(MultiMarginLoss, SkipsTheTarget) {
  EXPECT_TRUE(MatchesTorch("torch.multi_margin_loss(x, t, 2, 0.5, w, 0), torch.multi_margin_loss(x, t)", kClasses,
                           kSomeSamples));
}

TEST(MultilabelMarginLoss, StopsAtTheFirstNegativeLabel) {
  EXPECT_TRUE(MatchesTorch("torch.multilabel_margin_loss(x, t, 0), torch.multilabel_margin_loss_forward(x, t, 2)[0]",
                           {"x:float32[n,4]", "t:int64[n,4] in -1..3"}, kSomeSamples));
}

TEST(CtcLoss, AlignsPaddedTargets) {
  EXPECT_TRUE(MatchesTorch(
      "torch.ctc_loss(x, y, i, l, 0, 0, False), torch.ctc_loss(x, y, i, l, 0, 1, True), torch._ctc_loss(x, y, i, l)[0]",
      {"x:float32[t,n,3] in -3..0", "y:int64[n,3] in 1..2", "i:int64[n] in 1..t", "l:int64[n] in 0..3"},
      {.sizes = {{7, 6}, {3, 5}, {1, 1}}}));
}

TEST(CtcLoss, AlignsTargetsLaidEndToEnd) {
  EXPECT_TRUE(MatchesTorch("torch.ctc_loss(x, y, [6, 4, 5], [3, 0, 2], 2, 2)",
                           {"x:float32[6,3,3] in -3..0", "y:int64[5] in 0..1"}));
}

}  // namespace
}  // namespace tsonnx::testing
