#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

const Settings kImages{.sizes = {{2, 4, 7}, {1, 10, 3}, {1, 1, 1}, {0, 5, 5}, {1, 4, 60}}};

TEST(Upsample, IsOneNodeForWholeFactors) {
  for (const std::string program :
       {"torch.upsample_nearest2d(x, None, [2., 3.])",
        "torch.upsample_nearest2d(x, [2 * x.size(2), 2 * x.size(3)], None)",
        "torch.upsample_bilinear2d(x, None, False, [2., 1.5])", "torch.upsample_bicubic2d(x, None, True, [2., 2.])"}) {
    EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,2,h,w]"}, kImages));
    EXPECT_EQ(ExportOf(program, {"x:float32[n,2,h,w]"}).ops, Ops{"Resize"});
  }
}

TEST(Upsample, NearestRoundsAsPyTorchDoes) {
  EXPECT_TRUE(MatchesTorch(
      "torch.upsample_nearest1d(x, [y.size(0)], None), torch._upsample_nearest_exact1d(x, [y.size(0)], None), "
      "torch.upsample_nearest1d(x, None, [41.]), torch.upsample_nearest1d(x.double(), [y.size(0)], None)",
      {"x:float32[1,1,t]", "y:float32[k]"}, {.sizes = {{2, 82}, {26, 22}, {14, 46}, {2, 141}, {6, 74}}}));
}

TEST(Upsample, NearestFollowsTheKernelForSmallImages) {
  EXPECT_TRUE(
      MatchesTorch("torch.upsample_nearest2d(x, None, [2.2, 2.2]), torch.upsample_nearest2d(x, None, [1.2, 2.2])",
                   {"x:float32[n,2,h,w]"}, kImages));
}

TEST(Upsample, MapsAFractionalScaleAsGiven) {
  EXPECT_TRUE(MatchesTorch(
      "torch.upsample_bilinear2d(x, None, False, [1.2, 0.6]), torch.upsample_bicubic2d(x, None, False, [1.2, 1.7]), "
      "torch.upsample_bilinear2d(x, None, True, [1.7, 0.6]), torch.upsample_linear1d(x[:, 0], None, False, [f])",
      {"x:float32[n,2,h,w]", "f:float in 1..3"}, {.atol = 1e-4, .sizes = kImages.sizes}));
}

TEST(Upsample, TakesRunTimeSizes) {
  for (const std::string dtype : {"float32", "float64"}) {
    EXPECT_TRUE(
        MatchesTorch("torch.upsample_bilinear2d(x, [k, 1], False), torch.upsample_bicubic2d(x, [1, k], True), "
                     "torch.upsample_trilinear3d(x[:, None], [3, k, 2], False)",
                     {"x:" + dtype + "[n,2,h,w]", "k:int in 1..9"}, kImages));
  }
}

// No result is one pixel wide, where PyTorch wrongly repeats the first row.
TEST(Upsample, Antialiases) {
  EXPECT_TRUE(MatchesTorch(
      "torch._upsample_bilinear2d_aa(x, [3, 5], False), torch._upsample_bicubic2d_aa(x, [3, 5], True), "
      "torch._upsample_bicubic2d_aa(x, None, False, [1.2, 0.7]), torch._upsample_lanczos2d_aa(x, [3, 5], False)",
      {"x:float32[n,2,h,w]"}, {.atol = 1e-4, .sizes = kImages.sizes}));
}

TEST(Interpolate, RecomputesItsScaleByDefault) {
  EXPECT_TRUE(
      MatchesTorch("ops.aten.__interpolate(x, None, [1.7, 2.], 'bilinear', False), ops.aten.__interpolate(x, None, "
                   "1.7, 'bicubic', False, False), ops.aten.__interpolate(x, [3, 5])",
                   {"x:float32[n,2,h,w]"}, {.atol = 1e-4, .sizes = kImages.sizes}));
}

TEST(GridSample, PadsInEveryMode) {
  EXPECT_TRUE(MatchesTorch("[torch.grid_sampler(x, g, i % 3, (i + i // 3) % 3, i >= 3) for i in range(6)]",
                           {"x:float32[n,2,h,w]", "g:float32[n,3,4,2] in -2..2"},
                           {.atol = 1e-4, .sizes = kImages.sizes}));
  EXPECT_TRUE(
      MatchesTorch("torch.grid_sampler(x, g, 0, 2, False)", {"x:float32[n,2,3,4,5]", "g:float32[n,2,3,2,3] in -2..2"}));
}

TEST(AffineGrid, FollowsRunTimeSizes) {
  EXPECT_TRUE(MatchesTorch(
      "torch.affine_grid_generator(a, x.shape, True), torch.affine_grid_generator(b, x.shape + [2], False)",
      {"x:float32[n,2,h,w]", "a:float32[n,2,3]", "b:float32[n,3,4]"}, {.sizes = {{2, 4, 7}, {1, 1, 3}}}));
}

TEST(Upsample, TakesTheFormsOfOldArchives) {
  EXPECT_TRUE(
      MatchesTorch("ops.aten.__upsample(x, 5, None, 'bilinear', False), ops.aten.__upsample(x, [3, 7]), "
                   "ops.aten.__upsample_nearest(x, None, 2), ops.aten.__upsample_nearest(x, [4, 5]), "
                   "ops.aten.__upsample_bilinear(x, None, 2), ops.aten.__upsample_bilinear(x, [4, 5])",
                   {"x:float32[1,2,n,m]"}));
}

TEST(Resizing, OfBytesRoundsAsPyTorchDoes) {
  for (const char* op :
       {"upsample_bilinear2d", "upsample_bicubic2d", "_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"}) {
    for (const char* size : {"[7, 19], False", "[16, 3], True"}) {
      EXPECT_TRUE(MatchesTorch(absl::StrCat("torch.", op, "(x, ", size, ")"), {"x:uint8[2,3,h,w] in 0..255"},
                               {.sizes = {{5, 9}, {31, 40}, {7, 3}, {1, 2}}}))
          << op << size;
    }
  }
}

TEST(Resizing, LeavesAloneAnAxisOfBytesThatKeepsItsSize) {
  EXPECT_TRUE(MatchesTorch("torch.upsample_bicubic2d(x, None, False, [1.1, 2.0])", {"x:uint8[2,3,h,w] in 0..255"},
                           {.sizes = {{8, 9}, {12, 5}}}));
}

TEST(GridSample, ReflectsBeforeItRounds) {
  EXPECT_TRUE(MatchesTorch("torch.grid_sampler(x, grid, 1, 2, False)",
                           {"x:float32[n,1,4,4]", "grid:float32[n,1,5,2] = -2, 0, -1.5, 0, 1.5, 2, 2, -2, 0.5, 1.5"}));
}

}  // namespace
}  // namespace tsonnx::testing
