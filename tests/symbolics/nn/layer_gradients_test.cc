#include "tests/symbolics/nn/gradient_matches.h"

namespace tsonnx::testing {
namespace {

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

}  // namespace
}  // namespace tsonnx::testing
