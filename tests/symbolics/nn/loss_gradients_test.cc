#include "tests/symbolics/nn/gradient_matches.h"

namespace tsonnx::testing {
namespace {

TEST(LossGradients, OfLikelihoodsAndDistances) {
  for (const int reduction : {0, 1, 2}) {
    EXPECT_TRUE(GradientMatches(absl::StrCat("y, total = torch.nll_loss_forward(x, t, w, ", reduction, ", 2)"),
                                absl::StrCat("nll_loss_backward(g, x, t, w, ", reduction, ", 2, total)"),
                                {"x:float32[n,4]", "t:int64[n] = 0, 2, 3", "w:float32[4] in 1..2"}));
  }
  EXPECT_TRUE(GradientMatches("y = torch._cdist_forward(x, x, 2.0, 2)", "_cdist_backward(g, x, x, 2.0, y)",
                              {"x:float32[2,n,3]"}));
  EXPECT_TRUE(GradientMatches("y = torch.pdist(x)", "_pdist_backward(g, x, 2., y)", {"x:float32[n,7]"}));
}

TEST(LossGradients, OfTheSquaredError) {
  EXPECT_TRUE(GradientMatches("y = x.sum()", "mse_loss_backward(g, x, t, 1)", {"x:float32[n,3]", "t:float32[n,3]"}));
  EXPECT_TRUE(GradientMatches("y = x", "mse_loss_backward(g, x, t, 0)", {"x:float32[n,3]", "t:float32[n,3]"}));
}

TEST(LossGradients, OfOtherLosses) {
  const std::vector<std::string> inputs = {"x:float32[n,3] in 0..1", "t:float32[n,3] in 0..1"};
  EXPECT_TRUE(GradientMatches("y = x.sum()", "smooth_l1_loss_backward(g, x, t, 1, 0.3)", inputs));
  EXPECT_TRUE(GradientMatches("y = x", "huber_loss_backward(g, x, t, 0, 0.3)", inputs));
  EXPECT_TRUE(GradientMatches("y = x.sum()", "binary_cross_entropy_backward(g, x, t, t[0], 2)", inputs));
}

}  // namespace
}  // namespace tsonnx::testing
