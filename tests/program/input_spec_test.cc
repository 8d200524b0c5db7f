#include "lib/program/input_spec.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_join.h"
#include "lib/program/failure.h"

namespace tsonnx::program {
namespace {

using lowering::Argument;
using ::testing::HasSubstr;

std::string Show(const Argument& argument) {
  constexpr std::array kKinds = {"", "number ", "list ", "const ", "", "tuple", "", "dict"};
  std::string text = absl::StrCat(argument.name.empty() ? "" : argument.name + ":",
                                  argument.optional ? "optional " : "", kKinds[static_cast<size_t>(argument.kind)]);
  std::vector<std::string> parts;
  for (const Argument& item : argument.items) parts.push_back(Show(item));
  if (!parts.empty()) return absl::StrCat(text, "(", absl::StrJoin(parts, " "), ")");
  if (argument.kind == Argument::Kind::kConstant) return absl::StrCat(text, argument.constant.kind_name());
  for (const Argument::Axis& axis : argument.axes)
    parts.push_back(axis.name + (axis.size ? absl::StrCat(*axis.size) : ""));
  return absl::StrCat(text, argument.dtype, "[", absl::StrJoin(parts, ","), "]");
}

std::string Parsed(std::string_view text) {
  const absl::StatusOr<Argument> argument = Catching([&] { return ParseInputSpec(text); });
  return argument.ok() ? Show(*argument) : std::string(argument.status().message());
}

TEST(InputSpec, TakesWhatPeopleType) {
  for (const char* text : {"float32[1,3,8]", " Float [ 1, 3, 8, ] ", "f32(1,3,8)", "torch.float32[1x3x8]", "1x3x8",
                           "FP32 1 X 3 X 8", "[1,3,8]", "1×3×8"}) {
    EXPECT_EQ(Parsed(text), "float32[1,3,8]") << text;
  }
  EXPECT_EQ(Parsed("ids: long[Batch=2, -1, ?, None]"), "ids:int64[Batch2,?,?,?]");
  EXPECT_EQ(Parsed("input:0:-1x3"), "input:0:float32[?,3]");
  EXPECT_EQ(Parsed("画像:u8[高さ]"), "画像:uint8[高さ]");
  EXPECT_EQ(Parsed("0x3"), "float32[0,3]");
}

TEST(InputSpec, ReadsRanges) {
  const auto range = [](std::string_view text) { return ParseInputSpec(text).axes.front().range; };
  EXPECT_EQ(range("[n=1..64,4]"), (ir::Bounds{1, 64}));
  EXPECT_EQ(range("[n = ..64]"), (ir::Bounds{0, 64}));
  EXPECT_EQ(range("?=2..x3"), (ir::Bounds{2, ir::kSizeBounds.upper}));
  EXPECT_EQ(Parsed("[n=1..64=8, m=3=2..]"), "float32[n8,m3]");
  EXPECT_THAT(Parsed("[n=9..2]"), HasSubstr("this range is empty"));
  EXPECT_THAT(Parsed("[n=1=2]"), HasSubstr("expected a size or a range"));
}

TEST(InputSpec, TellsFormulasFromStarsBetweenAxes) {
  const lowering::AxisFormula formula = ParseInputSpec("[n + 2*m + n - 1, 3]").axes.front().formula.value();
  EXPECT_THAT(formula.factors, ::testing::ElementsAre(std::pair("m", 2), std::pair("n", 2)));
  EXPECT_EQ(formula.offset, -1);
  EXPECT_EQ(Parsed("[16*n]"), "float32[16*n]");
  EXPECT_EQ(Parsed("[n*3]"), "float32[n,3]");
  EXPECT_EQ(Parsed("[1*3*n]"), "float32[1,3,n]");
  EXPECT_EQ(Parsed("16*n"), "float32[16,n]");
}

TEST(InputSpec, TellsNumbersFromTensors) {
  EXPECT_EQ(Parsed("float"), "number float64[]");
  EXPECT_EQ(Parsed("float[]"), "float32[]");
  EXPECT_EQ(Parsed("k:int=3"), "k:number int64[]");
  EXPECT_EQ(Parsed("-1e-3"), "number float64[]");
  EXPECT_EQ(Parsed("True"), "number bool[]");
  EXPECT_EQ(ParseInputSpec("const 3").kind, Argument::Kind::kConstant);
  EXPECT_EQ(ParseInputSpec("'a:b'").constant.as<std::string>(), "a:b");
}

TEST(InputSpec, Nests) {
  EXPECT_EQ(Parsed("tuple(a:f16[2], dict(k: optional<list[i32[n]]>))"),
            "tuple(a:float16[2] dict(optional list int32[n]))");
}

TEST(InputSpec, PointsAtTheCharacter) {
  EXPECT_THAT(Parsed("é:int[2]"), HasSubstr("int32 or int64\n  é:int[2]\n    ^\n"));
  EXPECT_THAT(Parsed("[Nx3]"), HasSubstr("between sizes\n  [Nx3]\n    ^\n"));
  EXPECT_THAT(Parsed("f32[2,-3]"), HasSubstr("f32[2,-3]\n        ^\n"));
  EXPECT_THAT(Parsed("f32[2"), HasSubstr("expected ',' or ']'"));
  EXPECT_THAT(Parsed("float32"), HasSubstr("expected a shape"));
  EXPECT_THAT(Parsed("[99999999999999999999]"), HasSubstr("too large"));
  EXPECT_THAT(Parsed(absl::StrJoin(std::vector<std::string>(10000, "tuple("), "")), HasSubstr("64 deep"));
}

TEST(InputSpec, AnyTextParsesOrGetsAPrintableCaret) {
  const std::vector<std::string> pieces = {"f32",  "int",   "x",        "3",     "-1", "?",    "[",    "]",
                                           "(",    ")",     ",",        ":",     "=",  " ",    "'",    "list",
                                           "dict", "tuple", "optional", "const", "é",  "\x1b", "\xff", {'\0'}};
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (size_t count = random() % 10; count > 0; --count) text += pieces[random() % pieces.size()];
    const absl::Status status = Catching([&] { ParseInputSpec(text); });
    if (status.ok()) continue;
    ASSERT_THAT(status.message(), HasSubstr("^\n")) << Printable(text);
    ASSERT_EQ(status.message().find_first_of("\x1b\xff"), std::string::npos);
  }
}

}  // namespace
}  // namespace tsonnx::program
