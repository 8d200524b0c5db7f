#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Flip, ReversesAxes) {
  EXPECT_TRUE(MatchesTorch("x.flip([0, -1]), x.flipud(), x.fliplr(), x.sum().flip([0])", {"x:float32[n,m]"}));
}

TEST(Roll, TakesAnyShift) {
  EXPECT_TRUE(MatchesTorch(
      "x.roll(1, 0), x.roll([-7, 2], [0, -1]), x.roll(k, 0), x.roll(5), x.roll([1, 1], [1, 1]), x.roll(3, 1)",
      {"x:float32[n,3]", "k:int in -9..9"}));
}

TEST(Rot90, TurnsEitherWay) {
  EXPECT_TRUE(MatchesTorch("x.rot90(), x.rot90(2), x.rot90(-1, [2, 0]), x.rot90(4), x.rot90(k)",
                           {"x:float32[n,m,2]", "k:int in -4..4"}));
}

TEST(PixelShuffle, MovesChannelsToSpaceAndBack) {
  EXPECT_TRUE(MatchesTorch(
      "torch.pixel_shuffle(x, 2), torch.pixel_shuffle(x[0].long(), 2), torch.pixel_unshuffle(x.repeat(1, 1, 2, 1), 2)",
      {"x:float32[2,8,h,4] in -9..9"}, {.sizes = {{1}, {3}}}));
  EXPECT_TRUE(IsRefused("torch.pixel_shuffle(x, 2)", {"x:float32[1,3,2,2]"}, "not divisible"));
}

TEST(ChannelShuffle, InterleavesGroups) {
  EXPECT_TRUE(MatchesTorch("torch.channel_shuffle(x, 3)", {"x:float32[n,6,m]"}));
}

}  // namespace
}  // namespace tsonnx::testing
