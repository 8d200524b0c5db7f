#include <gmock/gmock.h>

#include "absl/strings/substitute.h"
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

// Takes whether the observer is on, and the arguments from quant_min on.
constexpr std::string_view kObserved =
    "torch.fused_moving_avg_obs_fake_quant(x, torch.tensor([$0]), torch.tensor([1]), torch.tensor([-0.3]), "
    "torch.tensor([0.8]), torch.tensor([0.25]), torch.tensor([7], dtype=torch.int32), 0.01, $1)";

TEST(FakeQuantize, SpansTheObservedRange) {
  for (const std::string_view rest :
       {"0, 127, 0", "-128, 127, 0, False, True", "-127, 127, 0, True, True", "0, 15, 0, True, True"}) {
    EXPECT_TRUE(MatchesTorch(absl::Substitute(kObserved, 0, rest), {"x:float32[1,n] in -2..2"}));
  }
}

TEST(FakeQuantize, NeedsItsObserverOff) {
  EXPECT_TRUE(IsRefused(absl::Substitute(kObserved, 1, "0, 255, 0"), {kTies}, "disable_observer"));
}

}  // namespace
}  // namespace tsonnx::testing
