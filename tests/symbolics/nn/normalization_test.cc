#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

const std::vector<std::string> kChannels = {"x:float32[n,4,t]", "w:const float32[4]", "b:const float32[4]",
                                            "m:const float32[4]", "v:const float32[4] in 0.5..2"};
const Settings kBatches{.sizes = {{2, 5}, {1, 3}, {3, 4}}};

TEST(BatchNorm, IsOneNodeInEvalMode) {
  const std::string program = "torch.batch_norm(x, w, b, m, v, False, 0.1, 1e-3, True)";
  EXPECT_TRUE(MatchesTorch(program, kChannels));
  EXPECT_EQ(ExportOf(program, kChannels).ops, Ops{"BatchNormalization"});
}

TEST(BatchNorm, TakesHalvesBesideFloatStatistics) {
  EXPECT_TRUE(MatchesTorch("torch.batch_norm(x.half(), None, None, m, v, False, 0.1, 1e-3, True)", kChannels));
}

TEST(BatchNorm, UsesTheBatchWithoutRunningStatistics) {
  const std::string program = "torch.native_batch_norm(x, w, None, None, None, True, 0.1, 1e-3)";
  EXPECT_TRUE(MatchesTorch(program, kChannels, kBatches));
  EXPECT_TRUE(ExportOf(program, kChannels).warnings.empty());
}

TEST(BatchNorm, UsesTheBatchInTrainingMode) {
  const std::string program = "torch.batch_norm(x, w, b, m, v, True, 0.1, 1e-3, True)";
  EXPECT_TRUE(MatchesTorch(program, kChannels, kBatches));
  EXPECT_TRUE(ExportOf(program, kChannels).warnings.empty());
}

TEST(BatchNorm, RefusesToReadUpdatedStatistics) {
  EXPECT_TRUE(IsRefused("torch.batch_norm(x, w, b, m, v, True, 0.1, 1e-3, True), m + 1", kChannels, "training mode"));
}

TEST(BatchNorm, DecomposedForms) {
  EXPECT_TRUE(
      MatchesTorch("torch._native_batch_norm_legit_functional(x, w, b, m, v, True, 0.1, 1e-3), "
                   "torch._native_batch_norm_legit_no_training(x, w, b, m, v, 0.1, 1e-3), "
                   "torch._batch_norm_no_update(x, w, b, m, v, 0.1, 1e-3)[0], "
                   "torch._batch_norm_with_update(x, w, b, m.clone(), v.clone(), 0.1, 1e-3)",
                   kChannels, kBatches));
}

TEST(InstanceNorm, UsesItsInputOrItsRunningStatistics) {
  EXPECT_TRUE(
      MatchesTorch("torch.instance_norm(x, w, None, None, None, True, 0.1, 1e-3, True), "
                   "torch.instance_norm(x.double(), None, b.double(), None, None, True, 0.1, 1e-3, True), "
                   "torch.instance_norm(x, w, b, m, v, False, 0.1, 1e-3, True)",
                   kChannels, kBatches));
}

TEST(GroupNorm, ScalesEachChannel) {
  EXPECT_TRUE(MatchesTorch("torch.group_norm(x, 2, w, b), torch.group_norm(x.double(), 1)", kChannels));
  EXPECT_TRUE(
      MatchesTorch("torch.native_group_norm(x, w, None, x.size(0), 4, x.size(2), 2, 1e-3)", kChannels, kBatches));
}

TEST(LayerNorm, IsOneNodeAfterCentring) {
  const std::vector<std::string> inputs = {"x:float32[n,t,4]", "w:const float32[4]", "b:const float32[4]"};
  EXPECT_TRUE(MatchesTorch("torch.layer_norm(x, [4], w, b), torch.layer_norm(x.double(), [4])", inputs));
  EXPECT_EQ(ExportOf("torch.layer_norm(x, [4], w, b)", inputs).ops, (Ops{"ReduceMean", "Sub", "LayerNormalization"}));
}

TEST(LayerNorm, SpansRunTimeSizesAndGivesItsStatistics) {
  EXPECT_TRUE(
      MatchesTorch("torch.native_layer_norm(x, x.shape[1:], None, None, 1e-3)", {"x:float32[n,t,4]"}, kBatches));
  EXPECT_TRUE(IsRefused("torch.layer_norm(x, [3])", {"x:float32[n,4]"}, "normalized_shape"));
}

TEST(RmsNorm, DefaultsToTheResolutionOfItsDtype) {
  EXPECT_TRUE(
      MatchesTorch("torch.rms_norm(x * 1e-4, [4], w), torch.rms_norm(x.half(), [2, 4], None, 0.1), "
                   "torch.rms_norm(x.half() * 0.01, [4]), torch._fused_rms_norm(x, [4], w, 0.1)",
                   {"x:float32[n,2,4]", "w:const float32[4]"}));
}

TEST(WeightNorm, KeepsOneAxisOrNone) {
  EXPECT_TRUE(
      MatchesTorch("torch._weight_norm(v, g, 1), torch._weight_norm(v, g.sum(), -1), torch.norm_except_dim(v, 1, 2), "
                   "torch._weight_norm_interface(v, v[:, :1, :1].clone(), 0)",
                   {"v:float32[2,3,4]", "g:float32[1,3,1]"}));
}

TEST(BatchNorm, NamesItsBackend) {
  const std::string call = "r = torch._batch_norm_impl_index(x, w, None, w, v, False, 0.1, 1e-5, False)\n";
  const std::vector<std::string> inputs = {"x:float32[n,3,2]", "w:const float32[3]", "v:const float32[3] in 1..2"};
  EXPECT_TRUE(MatchesTorch(call + "return r[0], r[3], r[4]", inputs));
  EXPECT_TRUE(IsRefused(call + "return r[1]", inputs, "backward pass"));
}

TEST(NativeLayerNorm, IsAccurateFarFromZero) {
  EXPECT_TRUE(MatchesTorch("torch.native_layer_norm(x, [64], None, None, 1e-5)", {"x:float32[n,64] in 998..1002"},
                           {.atol = 1e-3}));
}

}  // namespace
}  // namespace tsonnx::testing
