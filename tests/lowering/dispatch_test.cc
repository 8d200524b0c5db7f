#include <gmock/gmock.h>

#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

TEST(Promotion, RanksTensorsOverZeroDimTensorsOverNumbers) {
  EXPECT_TRUE(MatchesTorch(
      "x * d, x.sum() * d, i * d, i * 2.5, i + l, i.sum() + 1, b + 1, b * h, u + i.to(torch.int8)",
      {"x:float32[n]", "d:float64[]", "i:int32[n]", "l:int64[]", "b:bool[n]", "h:float16[]", "u:uint8[n]"}));
}

TEST(Promotion, KeepsANumberThatAHalfCannotHold) {
  EXPECT_TRUE(MatchesTorch("x / 1e5 * 1e5, x * k / k", {"x:float16[n] in 8..9", "k:int = 2049"}));
}

TEST(Promotion, RoundsANumberToAHalfExceptToScaleByIt) {
  EXPECT_TRUE(MatchesTorch("x < 1e-8, x >= 1e-8, x == -1e9, x >= 2049, x - 7e4, torch.isin(x, 1e-8)",
                           {"x:float16[n] = 0, -inf, 2048, 60000"}));
}

TEST(InPlace, ReshapesATensorThroughAnOperatorThatReturnsIt) {
  for (const std::string same : {"z.cpu()", "z.positive()", "z.real", "z.contiguous()", "z.detach()"}) {
    EXPECT_TRUE(MatchesTorch("z = x * 2\ny = " + same + "\ny.unsqueeze_(0)\nreturn y, z", {"x:float32[n]"})) << same;
  }
}

TEST(InPlace, DerivesFromTheFunctionalForm) {
  EXPECT_TRUE(MatchesTorch("y = x.clone()\nz = y\ny.pow_(2).add_(d).clamp_(max=1)\nreturn z",
                           {"x:float32[n]", "d:float64[n]"}));
}

TEST(InPlace, RejectsAResultOfAHigherKind) {
  EXPECT_TRUE(IsRefused("i.mul_(0.5)", {"i:int64[n]"}, "cannot be written"));
}

TEST(InPlace, ChangesTheShapeOfOneObjectOnly) {
  EXPECT_TRUE(MatchesTorch("y = x * 2\nz = y[:]\ny.unsqueeze_(0).transpose_(1, 2)\ny[0, 0] += 1\nreturn y, z",
                           {"x:float32[n,3]"}));
}

std::string ViewsOfViews(int rounds) {
  std::string program = "base = x.clone()\ny = base\n";
  for (int round = 0; round < rounds; ++round) {
    program += "y = y.t()\ny[0] += 1\ny = y.t().view(-1)[:].view(x.shape)\nbase[0] *= 2\n";
  }
  return program + "return base, y";
}

TEST(ViewOfAView, ThatLeadsBackDoesNotLengthenLaterWrites) {
  EXPECT_TRUE(MatchesTorch(ViewsOfViews(4), {"x:float32[n,3]"}));
  const auto nodes = [](int rounds) {
    return ExportOf(ViewsOfViews(rounds), {"x:float32[n,3]"}, {.optimize = false}).ops.size();
  };
  EXPECT_EQ(nodes(30) - nodes(20), nodes(20) - nodes(10));
}

TEST(ViewOfAView, WithTheSameShapeMayShowOtherElements) {
  EXPECT_TRUE(MatchesTorch("b = x.clone()\ny = b[:].t()\ny[0] += 1\nreturn b, y", {"x:float32[n,n]"}));
  EXPECT_TRUE(MatchesTorch("b = x.clone()\ny = b[:][:2]\ny += 1\nreturn b, y", {"x:float32[n]"}));
  EXPECT_TRUE(MatchesTorch("y = torch.complex(x, x)[:].conj()\nreturn y.imag + 0", {"x:float32[n]"}));
}

TEST(Out, WritesThroughAViewOrResizes) {
  EXPECT_TRUE(MatchesTorch(R"(
      table = torch.zeros([2, x.size(0)])
      fresh = torch.empty([0])
      torch.add(x, x, out=table[1])
      torch.mul(x, x, out=fresh)
      return table, fresh)",
                           {"x:float32[n]"}));
}

TEST(Arguments, OneThatNoSymbolicReadsRefusesTheExport) {
  EXPECT_TRUE(IsRefused("torch.zeros_like(x, layout=1)", {"x:float32[n]"}, "`layout`"));
}

TEST(Errors, AreAllFoundInOneWalk) {
  const std::string program = "a = torch.linalg_eig(x)[0]\nif bool(a.abs().sum() > 0):\n  x = x.to_mkldnn()\nreturn x";
  EXPECT_TRUE(IsRefused(program, {"x:float32[3,3]"}, "aten::linalg_eig"));
  EXPECT_TRUE(IsRefused(program, {"x:float32[3,3]"}, "aten::to_mkldnn"));
}

TEST(Errors, VanishWithABranchThatRaises) {
  const Exported exported =
      ExportOf("if x.size(0) > 9:\n  raise ValueError(str(x.to_sparse().size(0)))\nreturn -x", {"x:float32[n]"});
  EXPECT_THAT(exported.ops, ElementsAre("Neg"));
  EXPECT_EQ(exported.assumptions.size(), 1);
}

TEST(Doubt, RefusesOnlyAWriteThatShows) {
  const std::string write = "y = x * 2\nz = y.t().reshape(-1)\nz += 1\n";
  EXPECT_TRUE(MatchesTorch(write + "return z", {"x:float32[n,m]"}));
  EXPECT_TRUE(IsRefused(write + "return y", {"x:float32[n,m]"}, "may or may not"));
  EXPECT_TRUE(MatchesTorch(write + "return y, z", {"x:float32[2,3]"}));
}

TEST(Doubt, FollowsAValueOutOfABranch) {
  const std::string pick = "a = x + 1\nb = x + 2\ny = a if c else b\n";
  EXPECT_TRUE(IsRefused(pick + "y += 1\nreturn a", {"x:float32[n]", "c:bool"}, "may or may not"));
  EXPECT_TRUE(MatchesTorch(pick + "z = y * 1\na += 1\nreturn z, a, b", {"x:float32[n]", "c:bool"}));
}

TEST(Doubt, FindsTwoCarriedValuesThatBecomeOne) {
  EXPECT_TRUE(IsRefused(R"(
      a, b, total = x + 1, x + 2, x + 3
      for _ in range(k):
        a += 1
        total = total + b
        a = total * 2
        b = a
      return total)",
                        {"x:float32[n]", "k:int"}, "may or may not"));
}

TEST(Doubt, InAnInnerLoopSurvivesTheOuterLoopsNextAttempt) {
  EXPECT_TRUE(IsRefused(R"(
      a, b = x * 5, x * 2
      for i in range(x.size(0)):
        for j in range(x.size(0)):
          a.mul_(2)
          b.add_(1)
        b = a
      return a)",
                        {"x:float32[n]"}, "may or may not"));
}

TEST(Doubt, CoversResultsThatPyTorchLaysOutItsOwnWay) {
  EXPECT_TRUE(IsRefused("z = torch.quantile(x, q, 1)\nz.contiguous().mul_(2)\nreturn z",
                        {"x:float32[3,4]", "q:float32[2] in 0..1"}, "may or may not"));
}

TEST(Views, OfAnExpandedTensorWriteToAllItsRepeats) {
  EXPECT_TRUE(MatchesTorch("y = x * 2\nwide = y.expand(3, -1)\nwide[1].add_(1)\nreturn y, wide + 0", {"x:float32[n]"}));
}

TEST(Views, ThatOverlapThemselvesCanOnlyBeFilled) {
  EXPECT_TRUE(
      IsRefused("x.clone().expand_as(m).masked_fill_(m, 0)", {"x:float32[n]", "m:bool[k,n]"}, "order of the writes"));
  EXPECT_TRUE(IsRefused("x.clone().unfold(0, 3, 2).add_(1)", {"x:float32[n]"}, "order of the writes"));
  EXPECT_TRUE(MatchesTorch("y = x.clone()\ny.unfold(0, 3, 2).fill_(1)\nreturn y", {"x:float32[n]"}));
}

TEST(State, AWeightThatIsReadAndWrittenIsRefusedByName) {
  EXPECT_TRUE(IsRefused("level.add_(x) * 1", {"level:const float32[3]", "x:float32[3]"}, "`level`"));
  EXPECT_TRUE(MatchesTorch("scratch.copy_(x) * 2", {"scratch:const float32[3]", "x:float32[3]"}));
}

TEST(State, ACounterThatReachesNoOutputIsHarmless) {
  EXPECT_TRUE(MatchesTorch("calls.add_(1)\nreturn x * 2", {"calls:const int64[]", "x:float32[n]"}));
  EXPECT_TRUE(IsRefused("calls.add_(1)\nreturn x * 2 if bool(calls > 99) else x",
                        {"calls:const int64[]", "x:float32[n]"}, "`calls`"));
}

TEST(Inputs, AWriteThatIsNotReturnedGetsAWarning) {
  EXPECT_THAT(ExportOf("x.add_(1) * 2", {"x:float32[n]"}).warnings, ElementsAre(HasSubstr("writes to its input `x`")));
  EXPECT_THAT(ExportOf("x.add_(1)", {"x:float32[n]"}).warnings, IsEmpty());
}

TEST(Out, OfARangeKeepsAShapeWithAsManyElements) {
  EXPECT_TRUE(MatchesTorch(R"(
      y, z = x.clone(), x.clone()
      torch.arange(6, out=y[1:3])
      torch.linspace(0, 1, 12, out=z)
      return y, z)",
                           {"x:float32[4,3]"}));
  EXPECT_TRUE(IsRefused("torch.arange(12, out=x.clone())", {"x:float32[n,3]"}, "as many elements"));
}

TEST(Out, ResizesAViewOverItsBase) {
  EXPECT_TRUE(MatchesTorch("y = x.clone()\nz = torch.arange(x.size(0), out=y[0])\nreturn y, z", {"x:float32[n,m]"}));
  EXPECT_TRUE(MatchesTorch("y = x.clone()\ntorch.ones([2, 2], out=y[1:1])\nreturn y", {"x:float32[4,3]"}));
  EXPECT_TRUE(IsRefused("torch.ones([4], out=x.clone()[:, 0])", {"x:float32[n,3]"}, "copy_"));
}

TEST(Doubt, CoversAnEmptyTensorThatContiguousReturnsItself) {
  const std::string program = "y = x.transpose(1, 2)\ny.contiguous().unsqueeze_(0)\nreturn y";
  EXPECT_TRUE(IsRefused(program, {"x:float32[n,3,4]"}, "may or may not"));
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[2,3,4]"}));
}

TEST(Out, FillsInterleavedRows) {
  EXPECT_TRUE(
      MatchesTorch("y = torch.zeros(2 * x.size(0), 4)\ntorch.sin(x, out=y[::2])\ntorch.cos(x, out=y[1::2])\nreturn y",
                   {"x:float32[n,4]"}));
}

}  // namespace
}  // namespace tsonnx::testing
