#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

TEST(NumberOperators, IntsRoundDown) {
  EXPECT_TRUE(MatchesTorch("a + b, a - b, a * b, a / b, a // b, a % b, a // -b, a % -b, divmod(a, -b), -a, abs(a)",
                           {"a:int in -20..20", "b:int in 1..5"}));
  EXPECT_TRUE(MatchesTorch("min(a, b), max(a, b), a ** b, torch.fmod(a, b), ops.aten.__round_to_zero_floordiv(a, b)",
                           {"a:int in -9..9", "b:int in 1..5"}));
}

TEST(NumberOperators, IntsStayExactAboveFloatPrecision) {
  EXPECT_TRUE(MatchesTorch("n = a + 9007199254740993\nreturn n // 3, n % 7, -n // 5, n - 1 < n", {"a:int in 0..9"}));
}

TEST(NumberOperators, FloatsFollowTorchScript) {
  EXPECT_TRUE(MatchesTorch("a + b, a - 2, a * b, a / b, a // b, a % b, divmod(a, b), divmod(7, b), -a, abs(a), a ** 2",
                           {"a:float in -9..9", "b:float in -3..-0.5"}));
  EXPECT_TRUE(
      MatchesTorch("v = float(x[0])\nreturn min(v, 1.0), min(1.0, v), max(v, 1), max(1, v)", {"x:float32[1] = nan"}));
}

TEST(NumberOperators, KeepTheSignOfZero) { EXPECT_TRUE(MatchesTorch("1 / max(-(a * 0), -1.0)", {"a:float in 1..2"})); }

TEST(NumberOperators, StaticSizesLeaveNoNodes) {
  const std::string program =
      "n = x.size(0)\nreturn x * (n / 4 + n // 3 - 2.5 % n + n ** 0.5 + divmod(-n * 1.5, 4.0)[1])";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[7]"}));
  EXPECT_EQ(ExportOf(program, {"x:float32[7]"}).ops, std::vector<std::string>{"Mul"});
}

TEST(NumberOperators, QuotientsOfSizesStaySymbolic) {
  const std::string program = "torch.zeros(int(x.size(0) * 4 / 2.0), int(float(x.size(0)) * 3.0))";
  EXPECT_TRUE(MatchesTorch(program, {"x:float32[n]"}));
  EXPECT_EQ(ExportOf(program, {"x:float32[n]"}).output_types.at(0), "float32[2*n, 3*n]");
  EXPECT_TRUE(
      MatchesTorch("n = len(x) - 4\nreturn int(n / 3), torch.ceil(n / 3), torch.floor(n / 3)", {"x:float32[n]"}));
}

TEST(NumberOperators, BitsAndBools) {
  EXPECT_TRUE(
      MatchesTorch("a & 6, a | b, a ^ b, a << 2, a >> 1, a << b, a >> b", {"a:int in -20..20", "b:int in 0..5"}));
  EXPECT_TRUE(MatchesTorch("p & q, p | q, p ^ q, not p, p & (x.dim() == 1), (x.dim() == 1) | q",
                           {"p:bool", "q:bool", "x:float32[2]"}));
}

TEST(NumberOperators, Conversions) {
  EXPECT_TRUE(
      MatchesTorch("int(x[0]), float(x[0]), bool(x[0]), x[0].item(), int(f), bool(f), float(p), int(p), bool(len(x))",
                   {"x:float32[n] in -5..5", "f:float in -5..5", "p:bool"}));
  EXPECT_TRUE(
      MatchesTorch("i[0].item() * 2, i[0].item() / 2, float(i[0]), int(str(i.dim())), float(str(i.dim()) + '.5')",
                   {"i:int32[n] in -5..5"}));
  EXPECT_TRUE(MatchesTorch("z = complex(x.dim(), 2.0)\nreturn abs(z * z - 1), bool(torch.view_as_complex(x))",
                           {"x:float32[2]", "f:float"}));
}

TEST(NumberOperators, RangesOfEitherDirection) {
  EXPECT_TRUE(MatchesTorch(R"(
total = 0
for i in range(a, b, 2):
    total = total * 3 + i
for i in range(b, a, -3):
    total = total * 3 + i
return total)",
                           {"a:int in -4..3", "b:int in 0..7"}));
}

TEST(NumberOperators, DivisionByZeroIsRefused) {
  EXPECT_TRUE(IsRefused("len(x) // (x.dim() - 1)", {"x:float32[n]"}, "division by zero"));
}

}  // namespace
}  // namespace tsonnx::testing
