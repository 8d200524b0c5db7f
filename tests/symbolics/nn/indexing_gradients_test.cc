#include "tests/symbolics/nn/gradient_matches.h"

namespace tsonnx::testing {
namespace {

TEST(IndexingGradients, OfViews) {
  EXPECT_TRUE(GradientMatches("y = x[:, -2]", "select_backward(g, x.size(), -1, -2)", {"x:float32[n,4]"}));
  EXPECT_TRUE(GradientMatches("y = x[1:-1:2]", "slice_backward(g, x.size(), 0, 1, -1, 2)", {"x:float32[n,m]"}));
}

TEST(IndexingGradients, OfViewsBroadcast) {
  const std::vector<std::string> x = {"x:float32[n,4]"};
  EXPECT_TRUE(MatchesTorch("ops.aten.slice_backward(x.sum([0], True), x.size(), 0, 0, 2, 1)", x));
  EXPECT_TRUE(MatchesTorch("ops.aten.select_backward(x.sum(), x.size(), 1, 2)", x));
}

TEST(IndexingGradients, OfChoices) {
  const std::vector<std::string> inputs = {"x:float32[n,4]", "i:int64[n,5] in 0..3"};
  EXPECT_TRUE(
      GradientMatches("y, j = x.max(-1)", "value_selecting_reduction_backward(g, -1, j, x.size(), False)", inputs));
  EXPECT_TRUE(
      GradientMatches("y, j = x.topk(2)", "value_selecting_reduction_backward(g, 1, j, x.size(), True)", inputs));
  EXPECT_TRUE(GradientMatches("y, j = x.cummax(0)", "cummaxmin_backward(g, x, j, 0)", inputs));
  EXPECT_TRUE(GradientMatches("y = x.gather(1, i)", "gather_backward(g, x, 1, i, False)", inputs));
  EXPECT_TRUE(
      GradientMatches("y = x.index_select(1, i[:, 0])", "index_select_backward(g, x.size(), 1, i[:, 0])", inputs));
}

TEST(IndexingGradients, OfPaddingAndResizing) {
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

TEST(IndexingGradients, OfWindowsAndDiagonals) {
  const std::vector<std::string> x = {"x:float32[n,7]"};
  EXPECT_TRUE(GradientMatches("y = x.unfold(-1, 3, 2)", "unfold_backward(g, x.size(), -1, 3, 2)", x));
  EXPECT_TRUE(GradientMatches("y = x.t().unfold(0, 2, 3)", "unfold_backward(g, x.t().size(), 0, 2, 3)", x));
  EXPECT_TRUE(GradientMatches("y = x.diagonal(2, 1, 0)", "diagonal_backward(g, x.size(), 2, 1, 0)", x));
  EXPECT_TRUE(GradientMatches("y = x.trace()", "trace_backward(g, x.size())", {"x:float32[n,n]"}));
}

TEST(IndexingGradients, OfEmbeddings) {
  const std::vector<std::string> inputs = {"x:float32[5,3]", "i:int64[n,m] in 0..4"};
  EXPECT_TRUE(GradientMatches("y = x[i]", "embedding_backward(g, i, 5, 2, False, False)", inputs));
  EXPECT_TRUE(GradientMatches("y = x[i]", "embedding_dense_backward(g, i, 5, -1, False)", inputs));
}

}  // namespace
}  // namespace tsonnx::testing
