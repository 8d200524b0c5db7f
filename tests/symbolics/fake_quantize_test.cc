#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

constexpr const char* kTies = "x:float32[n,4] = -40, -2.125, -0.375, 0.125, 0.625, 1.875, 3, 900";

TEST(FakeQuantize, ClampsToItsOwnRangeAndRoundsHalvesToEven) {
  for (const std::string range : {"0, -8, 7", "3, 0, 127", "-5, -128, 127", "1, -1024, 1023"}) {
    EXPECT_TRUE(MatchesTorch("torch.fake_quantize_per_tensor_affine(x, 0.25, " + range + ")", {kTies}));
  }
}

TEST(FakeQuantize, IsOnePairOfNodesOverAWholeByte) {
  EXPECT_THAT(ExportOf("torch.fake_quantize_per_tensor_affine(x, 0.1, 3, 0, 255)", {"x:float32[n]"}).ops,
              ::testing::ElementsAre("QuantizeLinear", "DequantizeLinear"));
}

TEST(FakeQuantize, WithTensorsOfParameters) {
  EXPECT_TRUE(
      MatchesTorch("torch.fake_quantize_per_channel_affine(x, s, z, 1, -7, 7), "
                   "torch.fake_quantize_per_channel_affine(x, s, z + 0.3, 1, 0, 255), "
                   "torch.fake_quantize_per_tensor_affine(x, s[:1], z[:1], 0, 15), "
                   "torch._fake_quantize_learnable_per_channel_affine(x, s, z * 1.4, 1, 0, 15)",
                   {"x:float32[n,3,2]", "s:float32[3] in 0.05..0.3", "z:int32[3] in 0..5"}));
}

TEST(FakeQuantize, NeedsItsObserverOff) {
  const auto program = [](const std::string& observing) {
    return "torch.fused_moving_avg_obs_fake_quant(x, torch.tensor([" + observing +
           "]), torch.tensor([1]), torch.tensor([-1.]), torch.tensor([1.]), torch.tensor([0.25]), "
           "torch.tensor([7], dtype=torch.int32), 0.01, 0, 255, 0)";
  };
  EXPECT_TRUE(MatchesTorch(program("0"), {kTies}));
  EXPECT_TRUE(IsRefused(program("1"), {kTies}, "disable_observer"));
}

}  // namespace
}  // namespace tsonnx::testing
