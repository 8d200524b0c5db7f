#include <absl/strings/str_cat.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

// The program computes `y` from `x`, and the call gets `g`, a gradient of its shape.
::testing::AssertionResult GradientMatches(const std::string& forward, const std::string& call,
                                           const std::vector<std::string>& inputs) {
  return MatchesTorch(absl::StrCat(forward, "\ng = y.sin()\nreturn torch.", call), inputs,
                      {.atol = 1e-4, .sizes = {{3, 5}, {1}, {4, 2}}});
}

TEST(LayerGradients, OfViews) {
  EXPECT_TRUE(GradientMatches("y = x[:, -2]", "select_backward(g, x.size(), -1, -2)", {"x:float32[n,4]"}));
  EXPECT_TRUE(GradientMatches("y = x[1:-1:2]", "slice_backward(g, x.size(), 0, 1, -1, 2)", {"x:float32[n,m]"}));
}

TEST(LayerGradients, OfChoices) {
  const std::vector<std::string> inputs = {"x:float32[n,4]", "i:int64[n,5] in 0..3"};
  EXPECT_TRUE(
      GradientMatches("y, j = x.max(-1)", "value_selecting_reduction_backward(g, -1, j, x.size(), False)", inputs));
  EXPECT_TRUE(
      GradientMatches("y, j = x.topk(2)", "value_selecting_reduction_backward(g, 1, j, x.size(), True)", inputs));
  EXPECT_TRUE(GradientMatches("y = x.gather(1, i)", "gather_backward(g, x, 1, i, False)", inputs));
  EXPECT_TRUE(
      GradientMatches("y = x.index_select(1, i[:, 0])", "index_select_backward(g, x.size(), 1, i[:, 0])", inputs));
}

TEST(LayerGradients, OfPaddingAndResizing) {
  const std::vector<std::string> x = {"x:float32[n,2,5,4]"};
  for (const char* pad : {"reflection_pad2d", "replication_pad2d"}) {
    EXPECT_TRUE(GradientMatches(absl::StrCat("y = torch.", pad, "(x, [2, 1, -1, 3])"),
                                absl::StrCat(pad, "_backward(g, x, [2, 1, -1, 3])"), x));
  }
  const std::string resized = "y = torch.upsample_nearest2d(x, [7, 3])";
  for (const char* call :
       {"upsample_nearest2d_backward(g, [7, 3], x.size())", "upsample_bilinear2d_backward(g, [7, 3], x.size(), False)",
        "upsample_bicubic2d_backward(g, [7, 3], x.size(), True)"}) {
    EXPECT_TRUE(GradientMatches(resized, call, x)) << call;
  }
}

TEST(LayerGradients, OfLikelihoodsAndDistances) {
  for (const int reduction : {0, 1, 2}) {
    EXPECT_TRUE(GradientMatches(absl::StrCat("y, total = torch.nll_loss_forward(x, t, w, ", reduction, ", 2)"),
                                absl::StrCat("nll_loss_backward(g, x, t, w, ", reduction, ", 2, total)"),
                                {"x:float32[n,4]", "t:int64[n] = 0, 2, 3", "w:float32[4] in 1..2"}));
  }
  EXPECT_TRUE(GradientMatches("y = torch._cdist_forward(x, x, 2.0, 2)", "_cdist_backward(g, x, x, 2.0, y)",
                              {"x:float32[2,n,3]"}));
}

TEST(LayerGradients, OfPools) {
  const std::vector<std::string> x = {"x:float32[n,2,7,6]"};
  EXPECT_TRUE(GradientMatches("y, i = torch.max_pool2d_with_indices(x, [3, 3], [2, 2])",
                              "max_pool2d_with_indices_backward(g, x, [3, 3], [2, 2], [0, 0], [1, 1], False, i)", x));
  for (const char* rest : {"False, True, None", "True, False, None", "True, True, None", "False, True, 5"}) {
    EXPECT_TRUE(GradientMatches(absl::StrCat("y = torch.avg_pool2d(x, [3, 3], [2, 2], [1, 1], ", rest, ")"),
                                absl::StrCat("avg_pool2d_backward(g, x, [3, 3], [2, 2], [1, 1], ", rest, ")"), x))
        << rest;
  }
  EXPECT_TRUE(GradientMatches("y = torch.adaptive_avg_pool2d(x, [3, 4])", "_adaptive_avg_pool2d_backward(g, x)", x));
}

TEST(LayerGradients, OfConvolutions) {
  for (const char* settings : {"[2, 1], [1, 0], [1, 2], False, [0, 0], 2", "[2, 3], [1, 0], [1, 2], True, [1, 2], 2"}) {
    EXPECT_TRUE(GradientMatches(absl::StrCat("y = torch.convolution(x, w, None, ", settings, ")"),
                                absl::StrCat("convolution_backward(g, x, w, [4], ", settings, ", [True, True, True])"),
                                {"x:float32[n,4,8,6]", "w:float32[4,2,3,2]"}))
        << settings;
  }
}

TEST(LayerGradients, OfNorms) {
  const std::vector<std::string> inputs = {"x:float32[n,4,4]", "w:float32[4] in 0.5..2", "b:float32[4]"};
  EXPECT_TRUE(GradientMatches("y, m, r = torch.native_layer_norm(x, [4], w, b, 1e-5)",
                              "native_layer_norm_backward(g, x, [4], m, r, w, b, [True, True, True])", inputs));
  EXPECT_TRUE(GradientMatches("y, m, r = torch.native_group_norm(x, w, b, len(x), 4, 4, 2, 1e-5)",
                              "native_group_norm_backward(g, x, m, r, w, len(x), 4, 4, 2, [True, True, True])",
                              inputs));
  EXPECT_TRUE(GradientMatches("y, m, r = torch.native_batch_norm(x, w, b, None, None, True, 0.1, 1e-5)",
                              "native_batch_norm_backward(g, x, w, None, None, m, r, True, 1e-5, [True, True, True])",
                              inputs));
  EXPECT_TRUE(GradientMatches(
      "y = x", "native_batch_norm_backward(g, x, w, b, w, None, None, False, 1e-5, [True, True, True])", inputs));
}

TEST(LayerGradients, OfTheSquaredError) {
  EXPECT_TRUE(GradientMatches("y = x.sum()", "mse_loss_backward(g, x, t, 1)", {"x:float32[n,3]", "t:float32[n,3]"}));
  EXPECT_TRUE(GradientMatches("y = x", "mse_loss_backward(g, x, t, 0)", {"x:float32[n,3]", "t:float32[n,3]"}));
}

TEST(LayerGradients, OfOtherLosses) {
  const std::vector<std::string> inputs = {"x:float32[n,3] in 0..1", "t:float32[n,3] in 0..1"};
  EXPECT_TRUE(GradientMatches("y = x.sum()", "smooth_l1_loss_backward(g, x, t, 1, 0.3)", inputs));
  EXPECT_TRUE(GradientMatches("y = x", "huber_loss_backward(g, x, t, 0, 0.3)", inputs));
  EXPECT_TRUE(GradientMatches("y = x.sum()", "binary_cross_entropy_backward(g, x, t, t[0], 2)", inputs));
}

TEST(LayerGradients, OfWindowsDiagonalsAndPairs) {
  const std::vector<std::string> x = {"x:float32[n,7]"};
  EXPECT_TRUE(GradientMatches("y = x.unfold(-1, 3, 2)", "unfold_backward(g, x.size(), -1, 3, 2)", x));
  EXPECT_TRUE(GradientMatches("y = x.t().unfold(0, 2, 3)", "unfold_backward(g, x.t().size(), 0, 2, 3)", x));
  EXPECT_TRUE(GradientMatches("y = x.diagonal(2, 1, 0)", "diagonal_backward(g, x.size(), 2, 1, 0)", x));
  EXPECT_TRUE(GradientMatches("y = x.trace()", "trace_backward(g, x.size())", {"x:float32[n,n]"}));
  EXPECT_TRUE(GradientMatches("y = torch.pdist(x)", "_pdist_backward(g, x, 2., y)", x));
}

TEST(LayerGradients, OfEmbeddings) {
  const std::vector<std::string> inputs = {"x:float32[5,3]", "i:int64[n,m] in 0..4"};
  EXPECT_TRUE(GradientMatches("y = x[i]", "embedding_backward(g, i, 5, 2, False, False)", inputs));
  EXPECT_TRUE(GradientMatches("y = x[i]", "embedding_dense_backward(g, i, 5, -1, False)", inputs));
}

}  // namespace
}  // namespace tsonnx::testing
