#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Pad, IsOneNodeForAConstant) {
  EXPECT_TRUE(
      MatchesTorch("torch.pad(x, [1, 2]), torch.pad(x, [-1, 2, k, 0], value=f), torch.constant_pad_nd(x.long(), [0, "
                   "x.size(0)], 7), torch._pad_enum(x, [1, 0], 3, 2.)",
                   {"x:float32[n,3]", "k:int in 0..2", "f:float"}));
  EXPECT_EQ(ExportOf("torch.pad(x, [1, -1, 2, 0], value=3.)", {"x:float32[n,m]"}).ops, std::vector<std::string>{"Pad"});
}

TEST(Pad, FillsOnlyTheRealPart) {
  EXPECT_TRUE(MatchesTorch("torch.pad(z, [1, 1], value=2.), torch.pad(z, [1, 1], 'reflect')", {"z:complex64[n,3]"}));
}

TEST(Pad, ReflectsAndReplicatesWhatItCrops) {
  EXPECT_TRUE(
      MatchesTorch("torch.pad(x, [3, -2], 'reflect'), torch.pad(x, [2, -3, 1, 0], 'replicate'), "
                   "torch.reflection_pad2d(x, [k, 1, 0, 0]), torch.replication_pad1d(x, [k, k])",
                   {"x:float32[n,m,5]", "k:int in -2..2"}));
}

TEST(Pad, WrapsAtEveryOpset) {
  for (const int opset : {11, 18, 20}) {
    EXPECT_TRUE(MatchesTorch("torch.pad(x, [2, 1, 0, 3], 'circular'), torch._pad_circular(x, [1, -1, k, 0])",
                             {"x:float32[1,2,h,w]", "k:int in -1..2"},
                             {.opset = opset, .sizes = {{3, 2}, {4, 5}, {9, 7}}}));
  }
}

TEST(Pad, WrapsAnEmptyBatch) {
  const std::string program = "torch.pad(x, [2, 1], 'circular')";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n,2,3]"}));
  EXPECT_EQ(ExportOf(program, {"x:float32[1,2,w]"}).ops, std::vector<std::string>{"Pad"});
}

TEST(Pad, RejectsWhatPyTorchRejects) {
  EXPECT_TRUE(IsRefused("torch.pad(x, [3, 0], 'reflect')", {"x:float32[1,3]"}, "too short"));
  EXPECT_TRUE(IsRefused("torch.pad(x, [-2, -2])", {"x:float32[3]"}, "crops more"));
  EXPECT_TRUE(IsRefused("torch.pad(x, [1, 1], 'mirror')", {"x:float32[1,3]"}, "unknown padding mode"));
}

TEST(Pad, WrapsWhatCroppingLeavesEmpty) {
  EXPECT_TRUE(MatchesTorch("torch.pad(x, [-4, 1, 0, 0], 'circular'), torch.pad(x, [-1, -2, 1, 1], 'circular')",
                           {"x:float32[n,2,2,3]"}));
  EXPECT_TRUE(MatchesTorch("torch.pad(x, [-4, 1], 'circular')", {"x:float32[1,2,w]"}, {.sizes = {{6}, {3}}}));
  EXPECT_TRUE(IsRefused("torch.pad(x, [-3, 2], 'circular')", {"x:float32[1,2,3]"}, "undefined"));
}

}  // namespace
}  // namespace tsonnx::testing
