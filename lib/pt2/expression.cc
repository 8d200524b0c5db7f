#include "lib/pt2/expression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "lib/ir/refusal.h"

namespace tsonnx::pt2 {
namespace {

using Kind = Expression::Kind;

struct Infix {
  std::string_view token;
  std::string_view name;
  int precedence;
};

// Python's. A token comes before any that it begins with.
constexpr int kNot = 3;
constexpr int kComparison = 4;
constexpr int kUnary = 10;
constexpr auto kInfixes = std::to_array<Infix>({{"or", "or_", 1},
                                                {"and", "and_", 2},
                                                {"<<", "lshift", 7},
                                                {">>", "rshift", 7},
                                                {"==", "eq", kComparison},
                                                {"!=", "ne", kComparison},
                                                {"<=", "le", kComparison},
                                                {">=", "ge", kComparison},
                                                {"<", "lt", kComparison},
                                                {">", "gt", kComparison},
                                                {"|", "or_", 5},
                                                {"&", "and_", 6},
                                                {"+", "add", 8},
                                                {"-", "sub", 8},
                                                {"**", "pow", 11},
                                                {"*", "mul", 9},
                                                {"//", "floordiv", 9},
                                                {"/", "truediv", 9},
                                                {"%", "mod", 9}});

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80; }

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Expression ParseAll() {
    Expression expression = Conditional();
    Expect(Peek() == '\0' && rest_.empty());
    return expression;
  }

 private:
  void Expect(bool holds) const {
    constexpr size_t kShown = 80;
    ir::Require(holds, "the expression `", whole_.substr(0, kShown), "` cannot be read at character ",
                whole_.size() - rest_.size() + 1);
  }

  static void Limit(int depth) {
    ir::Require(depth <= kMaxExpressionDepth, "an expression is nested more than ", kMaxExpressionDepth, " deep");
  }

  static Expression Node(Kind kind, std::string_view text, std::vector<Expression> operands) {
    Expression node{.kind = kind, .text = std::string(text), .operands = std::move(operands)};
    const int own = std::max(1, static_cast<int>(std::min<size_t>(node.operands.size(), kMaxExpressionDepth + 2)) -
                                    1);  // Add(a, b, c) is (a + b) + c
    for (const Expression& operand : node.operands) node.depth = std::max(node.depth, operand.depth + own);
    Limit(node.depth);
    return node;
  }

  template <typename... Operands>
  static Expression Call(std::string_view name, Operands... operands) {
    std::vector<Expression> all;
    (all.push_back(std::move(operands)), ...);
    return Node(Kind::kCall, name, std::move(all));
  }

  char Peek() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool IsAt(std::string_view token) {
    Peek();
    return rest_.starts_with(token) &&
           !(IsInName(token.back()) && rest_.size() > token.size() && IsInName(rest_[token.size()]));
  }

  bool Take(std::string_view token) { return IsAt(token) && absl::ConsumePrefix(&rest_, token); }

  const Infix* NextInfix() {
    const auto* found = std::ranges::find_if(kInfixes, [&](const Infix& infix) { return IsAt(infix.token); });
    return found != kInfixes.end() ? found : nullptr;
  }

  Expression Conditional() {
    Limit(++nesting_ / 2);
    const absl::Cleanup leave = [&] { --nesting_; };
    Expression value = Binding(0);
    if (!Take("if")) return value;
    Expression condition = Binding(0);
    Expect(Take("else"));
    return Call("sym_ite", std::move(condition), std::move(value), Conditional());
  }

  // An expression whose operators all bind at least so tightly.
  Expression Binding(int least) {
    Limit(++nesting_ / 2);
    const absl::Cleanup leave = [&] { --nesting_; };
    Expression left = least <= kNot && Take("not") ? Call("not_", Binding(kNot))
                      : Take("-")                  ? Call("neg", Binding(kUnary))
                      : Take("+")                  ? Binding(kUnary)
                                                   : Postfix(Atom());
    for (const Infix* infix = nullptr; (infix = NextInfix()) != nullptr && infix->precedence >= least;) {
      Take(infix->token);
      Expression right = Binding(infix->name == "pow" ? kUnary : infix->precedence + 1);
      const Infix* next = NextInfix();
      if (infix->precedence != kComparison || next == nullptr || next->precedence != kComparison) {
        left = Call(infix->name, std::move(left), std::move(right));
        continue;
      }
      // a <= b <= c. The middle is copied, so it must be small.
      constexpr int kDeepestMiddle = 8;
      Expect(right.depth <= kDeepestMiddle && Take(next->token));
      Expression first = Call(infix->name, std::move(left), right);
      left = Call("and_", std::move(first), Call(next->name, std::move(right), Binding(kComparison + 1)));
      Expect(NextInfix() == nullptr || NextInfix()->precedence != kComparison);
    }
    return left;
  }

  std::string_view Name() {
    Peek();
    const std::string_view name = rest_.substr(0, std::ranges::find_if_not(rest_, IsInName) - rest_.begin());
    Expect(!name.empty());
    rest_.remove_prefix(name.size());
    return name;
  }

  Expression Number() {
    Expression number{.kind = Kind::kInteger};
    const char* begin = &rest_.front();
    const char* end = begin + rest_.size();
    const auto whole = std::from_chars(begin, end, number.integer);
    const auto real = std::from_chars(begin, end, number.real);
    Expect(real.ec == std::errc());
    if (whole.ec != std::errc() || whole.ptr != real.ptr) number.kind = Kind::kReal;
    rest_ = {real.ptr, end};
    return number;
  }

  Expression Text() {
    const char quote = rest_.front();
    Expression text{.kind = Kind::kText};
    for (rest_.remove_prefix(1); !rest_.empty() && rest_.front() != quote; rest_.remove_prefix(1)) {
      if (rest_.front() == '\\' && rest_.size() > 1) rest_.remove_prefix(1);
      text.text += rest_.front();
    }
    Expect(!rest_.empty());
    rest_.remove_prefix(1);
    return text;
  }

  Expression Atom() {
    if (absl::ascii_isdigit(Peek())) return Number();
    if (Peek() == '\'' || Peek() == '"') return Text();
    if (!Take("(")) return {.text = std::string(Name())};
    Expression inner = Conditional();
    Expect(Take(")"));
    return inner;
  }

  // After the opening parenthesis.
  std::vector<Expression> Arguments(std::vector<Expression> arguments) {
    while (!Take(")")) {
      Expression argument = Conditional();
      if (argument.kind == Kind::kName && Take("=")) {
        Conditional();
      } else {
        arguments.push_back(std::move(argument));
      }
      Expect(Take(",") || Peek() == ')');
    }
    return arguments;
  }

  Expression Postfix(Expression value) {
    while (true) {
      std::vector<Expression> parts;
      if (value.kind == Kind::kName && Take(".")) {
        absl::StrAppend(&value.text, ".", Name());
      } else if (value.kind == Kind::kName && Take("(")) {
        value = Node(Kind::kCall, value.text, Arguments({}));
      } else if (Take("[")) {
        parts.push_back(std::move(value));
        parts.push_back(Conditional());
        Expect(Take("]"));
        value = Node(Kind::kItem, "", std::move(parts));
      } else if (Take(".")) {
        const std::string_view name = Name();
        parts.push_back(std::move(value));
        const bool is_called = Take("(");
        if (!is_called) parts.push_back({.kind = Kind::kText, .text = std::string(name)});
        value = is_called ? Node(Kind::kMethod, name, Arguments(std::move(parts)))
                          : Node(Kind::kItem, "", std::move(parts));
      } else {
        return value;
      }
    }
  }

  std::string_view whole_;
  std::string_view rest_;
  int nesting_ = 0;  // of calls, two for each level of the text
};

}  // namespace

Expression ParseExpression(std::string_view text) { return Parser(text).ParseAll(); }

}  // namespace tsonnx::pt2
