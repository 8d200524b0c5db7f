#include "lib/pt2/expression.h"

#include <gmock/gmock.h>

#include <random>

#include "lib/ir/bounds.h"
#include "lib/pt2/numbers.h"
#include "lib/tape/replay.h"

namespace tsonnx::pt2 {
namespace {

int64_t ValueOf(const std::string& text) {
  const Typed value = Translate(ParseExpression(text), [](const Expression& symbol) {
    ir::Require(SymbolIn(symbol) == "n", "it is unknown");
    return Typed::Of(7);
  });
  return tape::Replay({{.kind = tape::Step::Kind::kReturn, .operands = {value.operand}}}, {})->front().item<int64_t>();
}

// An expression with as few parentheses as Python needs, the same as SymPy writes it, and its value where n is 7.
struct Drawn {
  std::string python;
  std::string sympy;
  int64_t value;
  int precedence;
};

Drawn Draw(std::mt19937& random, int depth) {
  constexpr int kAtom = 9;
  if (depth == 0 || random() % 5 == 0) {
    const auto number = static_cast<int64_t>(random() % 9);
    if (number == 7) return {"n", "Symbol('n', positive=True, integer=True)", number, kAtom};
    return {absl::StrCat(number), absl::StrCat("Integer(", number, ")"), number, kAtom};
  }
  const Drawn a = Draw(random, depth - 1);
  const Drawn b = Draw(random, depth - 1);
  const auto within = [](const Drawn& part, int least) {
    return part.precedence >= least ? part.python : absl::StrCat("(", part.python, ")");
  };
  const auto infix = [&](const char* token, const char* name, int precedence, int64_t value) {
    const char* space = random() % 2 == 0 ? " " : "";
    return Drawn{absl::StrCat(within(a, precedence), space, token, space, within(b, precedence + 1)),
                 absl::StrCat(name, "(", a.sympy, ", ", b.sympy, ")"), value, precedence};
  };
  const int64_t quotient = b.value == 0 ? 0 : ir::FloorQuotient(a.value, b.value);
  switch (random() % (b.value == 0 ? 5 : 7)) {
    case 0:
      return infix("+", "Add", 1, a.value + b.value);
    case 1:
      return infix("*", "Mul", 2, a.value * b.value);
    case 2:
      return {absl::StrCat("-", within(a, 3)), absl::StrCat("Mul(Integer(-1), ", a.sympy, ")"), -a.value, 3};
    case 3:
      return {absl::StrCat("max(", a.python, ", ", b.python, ")"), absl::StrCat("Max(", a.sympy, ", ", b.sympy, ")"),
              std::max(a.value, b.value), kAtom};
    case 4:
      return {absl::StrCat(within(a, 1), " if ", within(a, 1), " < ", within(b, 1), " else ", b.python),
              absl::StrCat("Piecewise(ExprCondPair(", a.sympy, ", StrictLessThan(", a.sympy, ", ", b.sympy,
                           ")), ExprCondPair(", b.sympy, ", true))"),
              std::min(a.value, b.value), 0};
    case 5:
      return infix("//", "FloorDiv", 2, quotient);
    default:
      return infix("%", "PythonMod", 2, a.value - quotient * b.value);
  }
}

TEST(Expression, RandomOnesHaveTheirValuesInBothNotations) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const Drawn drawn = Draw(random, 4);
    EXPECT_EQ(ValueOf(drawn.python), drawn.value) << drawn.python;
    EXPECT_EQ(ValueOf(drawn.sympy), drawn.value) << drawn.sympy;
  }
}

TEST(Expression, DamagedOnesAreReadOrRefused) {
  constexpr std::string_view kCharacters = "()[]'\",.=<-*n7 \\";
  int refused = 0;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const Drawn drawn = Draw(random, 3);
    std::string text = seed % 2 == 0 ? drawn.python : drawn.sympy;
    text[random() % text.size()] = kCharacters[random() % kCharacters.size()];
    try {
      ParseExpression(text.substr(0, text.size() - random() % 2));
    } catch (const ir::Refusal&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Expression, FollowsPythonsPrecedence) {
  EXPECT_EQ(ValueOf("-2**2 + 2**3**2 - 1 - 1"), 506);
  EXPECT_EQ(ValueOf("2 ** -1 == 0.5"), 1);
  EXPECT_EQ(ValueOf("not 1 <= n <= 6 and n != 1 or False"), 1);
  EXPECT_EQ(ValueOf("math.trunc(torch.sym_float(n) * 1.5e0) + math.ceil(n / 2)"), 14);
}

TEST(Expression, DeepOnesAreRefused) {
  EXPECT_EQ(ValueOf(std::string(kMaxExpressionDepth - 1, '(') + "n" + std::string(kMaxExpressionDepth - 1, ')')), 7);
  std::string sum = "1";
  for (int i = 0; i < kMaxExpressionDepth; ++i) sum += "+1";
  for (const std::string& text : {std::string(100000, '('), std::string(100000, '-') + "1", sum}) {
    EXPECT_THAT([&] { ParseExpression(text); }, ::testing::ThrowsMessage<ir::Refusal>(::testing::HasSubstr("nested")));
  }
}

TEST(Expression, CodeIsNeverRun) { EXPECT_THROW(ValueOf("__import__('os').system('true')"), ir::Refusal); }

TEST(AsFormula, TakesAMultipleOfOneSymbolPlusANumber) {
  const auto formula = AsFormula(ParseExpression("Add(Mul(Integer(2), Symbol('s1')), Integer(-1))"));
  ASSERT_TRUE(formula.has_value());
  EXPECT_EQ(formula->factors.at("s1"), 2);
  EXPECT_EQ(formula->offset, -1);
  for (const char* other : {"s1*s2", "s1 + s2", "s1//2", "-2*s1"})
    EXPECT_FALSE(AsFormula(ParseExpression(other))) << other;
}

}  // namespace
}  // namespace tsonnx::pt2
