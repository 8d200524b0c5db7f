#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

const Settings kImages{.sizes = {{2, 7, 8}, {1, 10, 5}, {0, 6, 6}}};

TEST(Convolution, IsOneNode) {
  const std::string program = "torch.conv2d(x, w, b, [2, 1], [1, 0], [1, 2], 2)";
  const std::vector<std::string> inputs = {"x:float32[n,4,h,v]", "w:const float32[6,2,3,2]", "b:const float32[6]"};
  EXPECT_TRUE(MatchesTorch(program, inputs, kImages));
  EXPECT_EQ(ExportOf(program, inputs).ops, std::vector<std::string>{"Conv"});
}

TEST(Convolution, PadsToTheSameSizeWithAnyKernel) {
  EXPECT_TRUE(
      MatchesTorch("torch.conv1d(x, w, None, [1], 'same', [3], 1), torch.conv1d(x, w, None, [2], 'valid', [1], 1)",
                   {"x:float32[2,t]", "w:float32[3,2,k]"}, {.sizes = {{7, 2}, {9, 3}, {4, 4}}}));
}

TEST(Convolution, TakesRunTimePadding) {
  EXPECT_TRUE(MatchesTorch("torch.conv3d(x, w, None, [1], [p, 0, 1])",
                           {"x:float32[n,2,3,4,3]", "w:float32[3,2,2,2,2]", "p:int in 0..2"}));
}

TEST(Convolution, Transposed) {
  EXPECT_TRUE(
      MatchesTorch("torch.conv_transpose2d(x, w, b, [2, 3], [1, 0], [1, 2], 2, [1, 2]), "
                   "torch.convolution(x, w, None, [1], [0], [3], True, [2], 1)",
                   {"x:float32[n,4,h,v]", "w:float32[4,3,3,2]", "b:float32[6]"}, kImages));
}

TEST(Convolution, IsExactInInt64AndFloat64) {
  for (const std::string dtype : {"int64", "float64"}) {
    EXPECT_TRUE(MatchesTorch(
        "torch.conv2d(x, w, b, [2, 1], [1, 2], [1, 1], 2), "
        "torch.conv_transpose2d(x, w, b, [2, 3], [3, 0], [1, 2], 2, [1, 1])",
        {"x:" + dtype + "[n,4,h,v] in -9..9", "w:" + dtype + "[4,2,3,2] in -9..9", "b:" + dtype + "[4] in -9..9"},
        {.rtol = 1e-12, .atol = 1e-12, .sizes = kImages.sizes}));
  }
}

TEST(Convolution, TimeBatchChannels) {
  EXPECT_TRUE(MatchesTorch("torch.conv_tbc(x, w, b, 1)", {"x:float32[5,n,2]", "w:float32[3,2,4]", "b:float32[4]"}));
}

TEST(Columns, UnfoldAndFoldAgain) {
  EXPECT_TRUE(MatchesTorch(R"(
columns = torch.im2col(x, [2, 3], [2, 1], [1, 2], [1, 2])
return columns, torch.col2im(columns, x.shape[-2:], [2, 3], [2, 1], [1, 2], [1, 2]))",
                           {"x:float32[n,2,h,w]"}, kImages));
}

TEST(Columns, NeedNoBatch) {
  EXPECT_TRUE(MatchesTorch(
      "torch.im2col(x, [2, 2], [1, 1], [0, 0], [1, 1]), torch.col2im(y, [3, 4], [2, 2], [1, 1], [0, 0], [1, 1])",
      {"x:float32[2,3,4]", "y:float64[8,6]"}));
}

TEST(Convolution, NeedsChannels) {
  EXPECT_TRUE(IsRefused("torch.conv1d(x, w)", {"x:float32[n,0,4]", "w:float32[4,0,2]"}, "no channels"));
}

TEST(Convolution, TransposedMayCropAllOfItsOutput) {
  EXPECT_TRUE(MatchesTorch("torch.conv_transpose1d(x, w, b, 1, 1)",
                           {"x:float32[n,2,k]", "w:const float32[2,3,2]", "b:const float32[3]"},
                           {.sizes = {{2, 4}, {2, 1}, {0, 1}}}));
}

}  // namespace
}  // namespace tsonnx::testing
