#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Transpose, ReordersAxes) {
  EXPECT_TRUE(
      MatchesTorch("x.transpose(0, -1), x.swapaxes(1, 1), x.permute(2, 0, -2), x.mT, x.mH, x.movedim(0, -1), "
                   "x.movedim([2, 0], [0, 1]), torch.transpose_copy(x, 0, 1), torch.permute_copy(x, [1, 0, 2])",
                   {"x:float32[n,m,4]"}));
  EXPECT_TRUE(MatchesTorch("m.t(), m.T, m.H, torch.t_copy(m), v.t(), s.t(), s.transpose(0, -1), s.movedim(0, 0)",
                           {"m:int64[n,3]", "v:int64[n]", "s:int64[]"}));
}

TEST(Transpose, ConjugatesAnAdjoint) { EXPECT_TRUE(MatchesTorch("z.mH.clone(), z.mT", {"z:complex64[2,n,3]"})); }

TEST(Transpose, WritesBack) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x.clone()
y.permute(2, 0, 1)[0].zero_()
y.movedim(0, 2)[1].add_(1)
y.mT[:, :1].mul_(2)
y.mH[:, 2].neg_()
y.transpose_(0, 1)
return y)",
                           {"x:float32[n,3,4]"}));
}

TEST(Transpose, RejectsWhatPyTorchRejects) {
  EXPECT_TRUE(IsRefused("x.t()", {"x:float32[2,3,4]"}, "at most 2 axes"));
  EXPECT_TRUE(IsRefused("x.permute(1, 0)", {"x:float32[2,3,4]"}, "permutation"));
}

}  // namespace
}  // namespace tsonnx::testing
