#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(ExecutionMode, IsInferenceOnTheCpu) {
  EXPECT_TRUE(
      MatchesTorch("x.is_cpu, x.is_cuda, x.is_nested, x.is_sparse, x.requires_grad, torch.is_autocast_enabled(), "
                   "x.layout == torch.strided, x.get_device()",
                   {"x:float32[n]"}));
  EXPECT_TRUE(MatchesTorch("torch.set_grad_enabled(False)\nreturn torch.is_grad_enabled(), x + 1", {"x:float32[n]"}));
}

TEST(ExecutionMode, ProfilerRangesAreDropped) {
  EXPECT_TRUE(
      MatchesTorch("span = ops.profiler._record_function_enter_new('step')\ny = x + 1\n"
                   "ops.profiler._record_function_exit(span)\nreturn y",
                   {"x:float32[n]"}));
}

TEST(ExecutionMode, Devices) {
  EXPECT_TRUE(
      MatchesTorch("d = torch.device(x.device.type + ':1')\nreturn d.type == 'cpu', d.index, x.device.index is None",
                   {"x:float32[n]"}));
}

TEST(ExecutionMode, NestedTensorsAreRefused) {
  EXPECT_TRUE(
      IsRefused("torch._nested_tensor_from_mask_left_aligned(x, m)", {"x:float32[2,3,4]", "m:bool[2,3]"}, "nested"));
}

}  // namespace
}  // namespace tsonnx::testing
