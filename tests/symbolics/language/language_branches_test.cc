#include "absl/strings/str_cat.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(Branches, NestAndReturnEarly) {
  EXPECT_TRUE(MatchesTorch(R"(
if bool(x.sum() > 0):
    if len(x) > 2:
        return x[:2], 1
    x = x * 2
elif p:
    return -x, 2
return x + 1, 3)",
                           {"x:float32[n,2]", "p:bool"}));
}

TEST(Branches, MergeNumbersOfEveryType) {
  EXPECT_TRUE(MatchesTorch(R"(
if len(x) > 2:
    k, f, q = 3, 0.5, True
else:
    k, f, q = len(x), len(x) / 3, False
return x.repeat(k, 1) * f, q)",
                           {"x:float32[n,2]"}));
}

TEST(Branches, ShortCircuit) {
  EXPECT_TRUE(MatchesTorch(R"(len(x) > 0 and bool(x[0, 0] > 0) or len(x) == 3)", {"x:float32[n,2]"}));
}

TEST(Branches, MayDifferInRank) {
  EXPECT_TRUE(MatchesTorch(R"((x.sum(0) if len(x) > 2 else x).sum())", {"x:float32[n,2]"}));
}

TEST(Branches, MergeTuplesAndDicts) {
  EXPECT_TRUE(MatchesTorch(R"(
d = {'a': x, 'b': x}
pair = (x, 1)
if len(x) > 2:
    d['b'] = x * 2
    pair = (x[1:], len(x))
return d['a'], d['b'], pair)",
                           {"x:float32[n,2]"}));
}

TEST(Branches, ChangeTheLengthOfAList) {
  EXPECT_TRUE(MatchesTorch(R"(
parts = [x]
sizes = [1]
if len(x) > 2:
    parts.append(x * 2)
    sizes.append(len(x))
return torch.cat(parts), sum(sizes))",
                           {"x:float32[n,2]"}));
}

TEST(Branches, WriteThroughViews) {
  EXPECT_TRUE(MatchesTorch(R"(
y = x + 1
column = y[:, 0]
if len(x) > 2:
    column.mul_(3)
else:
    y.t()[1] = 7.0
return y, column)",
                           {"x:float32[n,2]"}));
}

TEST(Branches, GiveOptionals) {
  EXPECT_TRUE(MatchesTorch(R"(
y: Optional[Tensor] = None
k: Optional[int] = None
if len(x) > 2:
    y = x * 2
    k = len(x)
return y, x if y is None else y + 1, -1 if k is None else k)",
                           {"x:float32[n,2]"}));
}

TEST(Branches, RefineOptionalInputs) {
  EXPECT_TRUE(MatchesTorch(R"(
if m is not None and len(x) > 1:
    x = x + m
return x, m)",
                           {"x:float32[n,2]", "m:optional float32[2]"}));
}

TEST(Branches, ThatRaiseVanish) {
  const std::string program = R"(
if len(x) > 50:
    assert False, 'too long'
assert bool(x.max() < 99), 'too large'
return x.relu())";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n]"}));
  const Exported exported = ExportOf(program, {"x:float32[n]"});
  EXPECT_EQ(exported.ops, std::vector<std::string>{"Relu"});
  EXPECT_EQ(exported.assumptions.size(), 2);
}

TEST(Branches, ThatAreDeadMayHoldAnything) {
  EXPECT_TRUE(MatchesTorch("torch.linalg_eigvals(x).abs() if x.dim() == 3 else x", {"x:float32[n,2]"}));
}

TEST(Branches, CannotChooseADType) {
  EXPECT_TRUE(IsRefused(R"(x.long() if len(x) > 2 else x)", {"x:float32[n,2]"}, "int64"));
}

TEST(Branches, CannotChooseAString) {
  EXPECT_TRUE(IsRefused(R"(len('a' if len(x) > 2 else 'bc'))", {"x:float32[n,2]"}, "string"));
}

TEST(Branches, CannotHideWhichTensorIsWritten) {
  EXPECT_TRUE(IsRefused(R"(
a, b = x + 1, x + 2
(a if len(x) > 2 else b).add_(1)
return a)",
                        {"x:float32[n,2]"}, "share memory"));
}

TEST(Branches, ChainFarDeeperThanAFileCanNest) {
  std::string elifs = "if len(x) == 0:\n    y = x\n";
  std::string returns = "ys = [row for row in x]\n";
  for (int i = 1; i < 36; ++i) {
    absl::StrAppend(&elifs, "elif len(x) == ", i, " and bool(x[", i - 1, "].sum() < 9):\n    y = x[:", i, ":2] * ", i,
                    "\n");
    absl::StrAppend(&returns, "ys.append(ys[-1] + 1)\nif len(x) == ", i, ":\n    return torch.stack(ys)\n");
  }
  const Settings settings{.sizes = {{1}, {20}, {35}, {40}}};
  EXPECT_TRUE(MatchesTorch(elifs + "else:\n    y = -x\nreturn y", {"x:float32[n,2]"}, settings));
  EXPECT_TRUE(MatchesTorch(returns + "return x", {"x:float32[n,2]"}, settings));
}

}  // namespace
}  // namespace tsonnx::testing
