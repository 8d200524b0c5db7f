// Seeded random programs of views, in-place writes, broadcasting, mixed dtypes, branches and loops, compared with
// libtorch. TSONNX_RANDOM_PROGRAMS sets how many, and TSONNX_RANDOM_SEED the seed of the first.

#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {
namespace {

using absl::StrCat;
using absl::Substitute;

// Sizes are only ever compared: those with one spelling are equal.
using Shape = std::vector<std::string>;

struct Term {
  std::string code;
  Shape shape;
};

bool BroadcastsTo(const Shape& from, const Shape& to) {
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                [](const auto& a, const auto& b) { return a == b || a == "1"; });
}

// Every value is a small whole number, so that no rounding can send a comparison the other way.
class Generator {
 public:
  explicit Generator(int seed) : random_(seed) {}

  static std::vector<std::string> Inputs() {
    return {"x:float32[n,m] in -5..5", "y:int64[m] in -5..5", "z:int32[n,1,3] in -5..5", "k:int in -2..3"};
  }

  std::string Program() {
    Declare({"x.floor()", {"n", "m"}});
    Declare({"y.clone()", {"m"}});
    Declare({"z + 1", {"n", "1", "3"}});
    Line("total = x.floor().sum(0)");
    Block(4 + Below(8));
    Line(StrCat("return total, ",
                absl::StrJoin(variables_, ", ", [](std::string* out, const Term& term) { out->append(term.code); })));
    return source_;
  }

 private:
  static constexpr int kMaxDepth = 2;

  // Not std::uniform_int_distribution, whose draws differ between standard libraries.
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  std::string_view OneOf(std::initializer_list<std::string_view> choices) {
    return choices.begin()[Below(choices.size())];
  }
  Term AnyVariable() { return variables_[Below(variables_.size())]; }

  void Line(std::string_view code) {
    absl::StrAppend(&source_, std::string(2 * static_cast<size_t>(depth_), ' '), code, "\n");
  }

  void Declare(Term term) {
    const std::string name = StrCat("v", declared_++);
    Line(StrCat(name, " = ", term.code));
    term.code = name;
    variables_.push_back(std::move(term));
  }

  std::string Number() { return numbers_[Below(numbers_.size())]; }

  Term View(Term term) {
    Shape& shape = term.shape;
    const int axis = shape.empty() ? 0 : Below(shape.size());
    switch (shape.empty() ? 0 : Below(7)) {
      case 0:
        shape.insert(shape.begin() + axis, "1");
        absl::StrAppend(&term.code, ".unsqueeze(", axis, ")");
        break;
      case 1:
        std::swap(shape[axis], shape.back());
        absl::StrAppend(&term.code, ".transpose(", axis, ", -1)");
        break;
      case 2:
        if (shape[axis].size() > 1) break;  // a slice may be empty at every size
        shape.erase(shape.begin() + axis);
        absl::StrAppend(&term.code, ".select(", axis, ", ", OneOf({"0", "-1"}), ")");
        break;
      case 3:
        if (shape.size() < 2) break;
        shape.push_back(StrCat("diagonal(", shape[0], ",", shape[1], ")"));
        shape.erase(shape.begin(), shape.begin() + 2);
        absl::StrAppend(&term.code, ".diagonal()");
        break;
      case 4:
        absl::StrAppend(&term.code, ".tensor_split(2, ", axis, ")[0]");
        shape[axis] += "/2";
        break;
      default: {
        const std::string_view range = OneOf({"1:", ":-1", "::2", "1::2", ":2", "-2:", "k:", ":k"});
        absl::StrAppend(&shape[axis], "[", range, "]");
        absl::StrAppend(&term.code, "[", absl::StrJoin(Shape(axis, ":, "), ""), range, "]");
      }
    }
    return term;
  }

  // A new tensor that broadcasts to `shape`.
  std::string Operand(const Shape& shape) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      const Term term = attempt % 2 == 0 ? AnyVariable() : View(AnyVariable());
      if (BroadcastsTo(term.shape, shape)) return StrCat(term.code, ".clone()");
    }
    return StrCat(AnyVariable().code, ".sum().clamp(-9, 9)");
  }

  Term Computed() {
    Term term = AnyVariable();
    const std::string other = Operand(term.shape);
    const std::string number = Number();
    const std::string_view form =
        OneOf({"$0 + $1", "$1 - $0", "($0 * $1).clamp(-9, 9)", "torch.maximum($0, $1)",
               "torch.where($0 > $1, $0, $1 + $2)", "$0 * $2 % 5", "($0 + $1) // 2", "$0 * ($1 < $2)",
               "$0.double() + $2", "$0.int() - $1", "torch.zeros_like($0) + $1", "$0.abs()"});
    term.code = Substitute(form, term.code, other, number);
    if (term.shape.empty() || Below(2) == 0) return {term.code, term.shape};
    const int axis = Below(term.shape.size());
    const std::string_view along =
        OneOf({"($0).flip([$1])", "($0).cumsum($1)", "($0).sum($1, True)", "torch.cat([$0, $0], $1)"});
    if (along.find("sum($1, True)") != std::string_view::npos) term.shape[axis] = "1";
    if (along.starts_with("torch.cat")) term.shape[axis] += "*2";
    return {Substitute(along, term.code, axis), term.shape};
  }

  void Write() {
    const Term target = Below(3) == 0 ? AnyVariable() : View(AnyVariable());
    const std::string source = Operand(target.shape);
    const std::string number = Number();
    Line(Substitute(OneOf({"$0.add_($1.type_as($0))", "$0.copy_($1)", "$0.fill_($2)", "$0.mul_($2).clamp_(-9, 9)",
                           "$0.neg_()", "$0.masked_fill_($1 > 0, $2)", "$0.zero_()", "$0.sub_($2)"}),
                    target.code, source, number));
  }

  void Nested(std::string_view header) {
    Line(header);
    const size_t visible = variables_.size();
    ++depth_;
    Block(1 + Below(3));
    --depth_;
    variables_.resize(visible);
  }

  void Branch() {
    const std::string tested = AnyVariable().code;
    Nested(Substitute(OneOf({"if bool($0.sum() > 0):", "if $0.numel() > 3:", "if k > 0:", "if bool(($0 < 0).any()):"}),
                      tested));
    if (Below(2) == 0) Nested("else:");
  }

  void Loop() {
    numbers_.push_back(StrCat("i", declared_++));
    Nested(StrCat("for ", numbers_.back(), " in range(", OneOf({"2", "k", "x.size(0)", "y.size(0) - 1"}), "):"));
    numbers_.pop_back();
  }

  void Block(int statements) {
    for (int i = 0; i < statements; ++i) {
      const int choice = Below(depth_ < kMaxDepth ? 12 : 9);
      if (choice < 2) {
        Declare(View(AnyVariable()));
      } else if (choice < 4) {
        Declare(Computed());
      } else if (choice < 8) {
        Write();
      } else if (choice < 9) {
        Line(StrCat("total = total + ", Operand({"m"}), ".float()"));
      } else if (choice < 11) {
        Branch();
      } else {
        Loop();
      }
    }
  }

  std::mt19937 random_;
  std::string source_;
  std::vector<Term> variables_;
  std::vector<std::string> numbers_ = {"2", "-1", "k", "x.size(1)"};
  int declared_ = 0;
  int depth_ = 0;
};

int FromEnvironment(const char* name, int fallback) {
  const char* text = std::getenv(name);
  int value = 0;
  return text != nullptr && absl::SimpleAtoi(text, &value) ? value : fallback;
}

TEST(RandomPrograms, MatchTorchWithPassesOnAndOff) {
  const int first = FromEnvironment("TSONNX_RANDOM_SEED", 0);
  const int count = FromEnvironment("TSONNX_RANDOM_PROGRAMS", 40);
  for (int seed = first; seed < first + count; ++seed) {
    const std::string program = Generator(seed).Program();
    EXPECT_TRUE(MatchesTorch(program, Generator::Inputs(), {.optimize = seed % 2 == 0})) << "seed " << seed << ":\n"
                                                                                         << program;
  }
}

}  // namespace
}  // namespace tsonnx::testing
