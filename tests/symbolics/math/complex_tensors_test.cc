#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(ComplexTensor, FromPartsThatBroadcast) {
  EXPECT_TRUE(MatchesTorch("torch.complex(a, b), torch.polar(a, b)", {"a:float32[n,1]", "b:float32[m]"}));
  EXPECT_TRUE(IsRefused("torch.complex(a, a.double())", {"a:float32[n]"}, "of one dtype"));
}

TEST(ComplexTensor, PartsAndConjugates) {
  EXPECT_TRUE(
      MatchesTorch("torch.real(z), torch.imag(z), torch.real(x), z.conj(), x.conj(), z.conj_physical(), "
                   "torch._conj_physical(z), z.conj().resolve_conj(), x.resolve_neg()",
                   {"z:complex64[n,2]", "x:float32[n]"}));
}

TEST(ComplexTensor, AngleOfAnyDType) {
  EXPECT_TRUE(MatchesTorch("z.angle(), x.angle(), i.angle()",
                           {"z:complex64[n]", "x:float32[5] = -1, 0, nan, 2, -inf", "i:int64[n] in -2..2"}));
}

TEST(ComplexTensor, ViewsAsPairsAndBack) {
  EXPECT_TRUE(
      MatchesTorch("torch.view_as_real(z), torch.view_as_complex(x), torch.view_as_real_copy(z), "
                   "torch.view_as_complex_copy(x[0])",
                   {"z:complex64[n]", "x:float64[n,2]"}));
}

TEST(ComplexTensor, WritesGoThroughEveryView) {
  EXPECT_TRUE(
      MatchesTorch("z = torch.view_as_complex(x)\ntorch.real(z).add_(1)\ntorch.imag(z.conj())[:1] = 4\n"
                   "torch.view_as_real(z[1:]).mul_(2)\nreturn x, z",
                   {"x:float32[n,2]"}));
}

TEST(ComplexTensor, PhysicalConjugateCopiesOnlyComplexTensors) {
  EXPECT_TRUE(MatchesTorch("z.conj_physical().mul_(2)\nx.conj_physical().mul_(2)\nreturn z, x",
                           {"z:complex64[n]", "x:float32[n]"}));
}

TEST(ComplexTensor, IndexesAndMovesLikeAnyOther) {
  EXPECT_TRUE(MatchesTorch("z[:, -1], z.t()[1:], z[i], torch.cat([z, z], -1), z.flatten(), z @ z.t()",
                           {"z:complex64[n,3]", "i:int64[2] in 0..n-1"}));
}

TEST(ComplexTensors, GoThroughLinearOperatorsAndSpreads) {
  for (const char* result :
       {"z.cumsum(1)", "z.diff(1, -1, y)", "z.flatten().view_as(z)", "x.reshape_as(z)", "z[:, :1].expand_as(z)",
        "z.var(1)", "torch.std_mean(z, [1, 2])[1]", "torch.logical_not(z * (x > 0))",
        "torch.conv1d(z, w, w[:, 0, 0], 1, 1)", "torch.conv_transpose1d(z, w, None, 2)"}) {
    EXPECT_TRUE(
        MatchesTorch(absl::StrCat("z = torch.complex(x, y)\nw = torch.complex(k, k.flip([0]))\nreturn ", result),
                     {"x:float32[n,3,4]", "y:float32[n,3,4]", "k:float32[3,3,2]"}))
        << result;
  }
}

}  // namespace
}  // namespace tsonnx::testing
