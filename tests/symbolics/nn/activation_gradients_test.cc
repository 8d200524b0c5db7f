#include <absl/strings/str_cat.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(ActivationGradients, MatchOnBothSidesOfEachKink) {
  for (const char* call :
       {"tanh_backward(g, x)", "sigmoid_backward(g, x)", "threshold_backward(g, x, 0.5)",
        "hardtanh_backward(g, x, -1, 2)", "hardsigmoid_backward(g, x)", "hardswish_backward(g, x)",
        "silu_backward(g, x)", "gelu_backward(g, x)", "gelu_backward(g, x, approximate='tanh')",
        "elu_backward(g, 2, 3, 0.5, False, x)", "elu_backward(g, 2, 3, 0.5, True, x)", "softplus_backward(g, x, 2, 5)",
        "mish_backward(g, x)", "softshrink_backward(g, x, 0.5)", "_prelu_kernel_backward(g, x, g * 2)",
        "log_sigmoid_backward(g, x, (-x.abs()).exp())", "leaky_relu_backward(g, x, 0.1, False)"}) {
    EXPECT_TRUE(MatchesTorch(absl::StrCat("torch.", call), {"g:float32[n,5]", "x:float32[n,5] in -5..5"})) << call;
    EXPECT_TRUE(MatchesTorch(absl::StrCat("torch.", call), {"g:float64[]", "x:float64[] = 0"})) << call;
    EXPECT_TRUE(MatchesTorch(absl::StrCat("torch.", call), {"g:float16[n]", "x:float16[n]"})) << call;
  }
}

TEST(ActivationGradients, OfGlu) {
  EXPECT_TRUE(MatchesTorch("torch.glu_backward(g, x, -1)", {"g:float32[n,3]", "x:float32[n,6]"}));
}

TEST(ActivationGradients, OfSoftmax) {
  EXPECT_TRUE(MatchesTorch("torch._softmax_backward_data(g, x, 1, g.dtype)", {"g:float32[n,m]", "x:float32[n,m]"}));
  EXPECT_TRUE(MatchesTorch("torch._softmax_backward_data(g, x, -1, g.dtype)", {"g:float16[n,m]", "x:float16[n,m]"}));
  EXPECT_TRUE(MatchesTorch("torch._softmax_backward_data(g, x, 0, g.dtype)", {"g:float32[]", "x:float32[]"}));
}

TEST(ActivationGradients, OfLogSoftmax) {
  EXPECT_TRUE(MatchesTorch("torch._log_softmax_backward_data(g, x.log_softmax(-2), -2, torch.float32)",
                           {"g:float32[n,m]", "x:float32[n,m]"}));
}

TEST(ActivationGradients, OfLogit) {
  EXPECT_TRUE(MatchesTorch("torch.logit_backward(x.cos(), x, 1e-6)", {"x:float16[n,2] = 1, 0.5"}));
  EXPECT_TRUE(MatchesTorch("torch.logit_backward(x.cos(), x)", {"x:float32[n,5] = -1, 0, 0.3, 1, 2"}));
  EXPECT_TRUE(MatchesTorch("torch.logit_backward(x.cos(), x, 0.25)", {"x:float32[n,5] = 0.1, 0.25, 0.3, 0.75, 2"}));
}

}  // namespace
}  // namespace tsonnx::testing
