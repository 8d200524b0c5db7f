#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using Ops = std::vector<std::string>;

TEST(Einsum, IsOneNodeUnlessAnOperandMayBeEmpty) {
  const std::vector<std::string> inputs = {"x:float32[b,n,k]", "y:float32[b,m,k]"};
  EXPECT_TRUE(MatchesTorch("torch.einsum('b i k, b j k -> b j i', [x, y])", inputs));
  EXPECT_EQ(ExportOf("torch.einsum('bik,bjk->bij', [x, x])", {"x:float32[2,3,4]"}).ops, Ops{"Einsum"});
  EXPECT_EQ(ExportOf("torch.einsum('bik,bjk->bij', [x, x])", {"x:float32[b,n,4]"}).ops, (Ops{"Transpose", "MatMul"}));
}

TEST(Einsum, SortsAnImplicitResult) {
  EXPECT_TRUE(MatchesTorch("torch.einsum('aB', [x]), torch.einsum('ii', [x]), torch.einsum('ca,ab,...b', [x, x, y])",
                           {"x:float32[n,n]", "y:float32[2,3,n]"}));
}

TEST(Einsum, BroadcastsEllipsesAndSizeOne) {
  EXPECT_TRUE(MatchesTorch("torch.einsum('...i,...i->...', [x, y]), torch.einsum('i...j,kj->ki', [x, y])",
                           {"x:float32[n,1,k]", "y:float32[3,1]"}));
}

TEST(Einsum, TakesDiagonalsAndSumsOnTheWay) {
  EXPECT_TRUE(MatchesTorch("torch.einsum('ijik,kjl,m->li', [x, y, y.sum([0, 2])])",
                           {"x:float32[n,2,n,k]", "y:float32[k,2,3]"}));
}

TEST(Einsum, Promotes) {
  EXPECT_TRUE(
      MatchesTorch("torch.einsum('p , r -> r p', [i, x]), torch.einsum('i->', [i]), torch.einsum('i,i', [i, i])",
                   {"i:int32[n] in -9..9", "x:float32[k]"}));
}

TEST(Einsum, TakesComplexOperands) {
  EXPECT_TRUE(MatchesTorch("torch.einsum('bix,iox->box', [x, w])", {"x:complex64[n,2,3]", "w:complex64[2,4,3]"}));
}

TEST(Einsum, RefusesSubscriptsThatDoNotFit) {
  EXPECT_TRUE(IsRefused("torch.einsum('ijk->i', [x])", {"x:float32[2,2]"}, "do not match"));
}

TEST(Trilinear, SumsAProductOfThree) {
  EXPECT_TRUE(MatchesTorch("torch._trilinear(x, w, y, [1, 3], [0], [1, 2], [2, 3])",
                           {"x:float32[n,3]", "w:float32[5,3,4]", "y:float32[n,4]"}));
}

TEST(Einsum, TakesSublists) {
  EXPECT_TRUE(MatchesTorch("torch.einsum(a, [0, 1], b, [1, 2], [2, 0]), torch.einsum(a, [30, 1], b, [1, 4])",
                           {"a:float32[n,3]", "b:float32[3,m]"}));
  EXPECT_TRUE(IsRefused("torch.einsum(a, [0, 52])", {"a:float32[2,3]"}, "not in [0, 52)"));
}

TEST(Einsum, IsNotTakenToBeContiguous) {
  EXPECT_TRUE(
      IsRefused("y = torch.einsum('ab->ba', [x]) * 2\ny.contiguous().add_(1)\nreturn y", {"x:float32[2,3]"}, "memory"));
}

TEST(Einsum, WidensIntegersThatOneOperandSums) {
  EXPECT_TRUE(MatchesTorch("torch.einsum('ij,k->ik', [a, b]), torch.einsum('ij,j->i', [a, b])",
                           {"a:uint8[n,3] in 0..255", "b:uint8[3] in 0..255"}));
  EXPECT_TRUE(IsRefused("torch.einsum('ij,k->jk', [a, b])", {"a:int32[n,3]", "b:int32[3]"}, "has size 1"));
}

}  // namespace
}  // namespace tsonnx::testing
