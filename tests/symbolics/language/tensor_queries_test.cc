#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(TensorQueries, Sizes) {
  EXPECT_TRUE(
      MatchesTorch("x.size(), x.size(-2), x.size(k), len(x), x.dim(), x.numel(), x.nbytes, torch._shape_as_tensor(x), "
                   "x.is_same_size(y), torch._infer_size(x.shape, [1, 1, 1])",
                   {"x:float32[n,3]", "y:float32[m,3]", "k:int in -2..1"}));
  EXPECT_TRUE(IsRefused("x.size(1)", {"x:float32[n]"}, "out of range"));
}

TEST(TensorQueries, SizesWhenTheRankIsNotKnown) {
  EXPECT_TRUE(MatchesTorch("y = x.squeeze(0)\nreturn y.dim(), y.numel(), y.size(-1), len(y), torch.tensor(y.shape)",
                           {"x:float32[n,3]"}));
}

TEST(TensorQueries, DTypes) {
  EXPECT_TRUE(
      MatchesTorch("x.dtype, i.element_size(), x.is_floating_point(), x.is_complex(), x.is_quantized, i.is_signed(), "
                   "torch.result_type(i, x), torch.result_type(i, 2.5), torch.promote_types(i.dtype, torch.int8), "
                   "torch.can_cast(x.dtype, i.dtype)",
                   {"x:float64[]", "i:uint8[n]"}));
}

TEST(TensorQueries, StridesFollowViews) {
  const Settings not_empty{.sizes = {{2, 3}, {1, 4}, {4, 1}, {1}}};
  EXPECT_TRUE(MatchesTorch("y = x.transpose(0, 2)[1:]\nreturn x.stride(), y.stride(-1), y.storage_offset()",
                           {"x:float32[n,m,3]"}, not_empty));
  EXPECT_TRUE(
      MatchesTorch("x.is_contiguous(), x.transpose(0, 1).is_contiguous(), x[:, :1].is_contiguous(), "
                   "x.permute(0, 3, 1, 2).is_contiguous(memory_format=torch.channels_last)",
                   {"x:float32[n,m,2,3]"}, not_empty));
  EXPECT_TRUE(IsRefused("(x.t() + 1).stride()", {"x:float32[2,3]"}, "lies in memory"));
}

}  // namespace
}  // namespace tsonnx::testing
