#include "lib/program/input_spec.h"

#include <absl/strings/match.h>
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "lib/program/axes.h"
#include "lib/program/failure.h"

namespace tsonnx::program {
namespace {

using ir::DType;
using lowering::Argument;
using Kind = Argument::Kind;

constexpr int kMaxNesting = 64;
constexpr size_t kMaxRank = 64;
constexpr std::string_view kOpeners = "[(<{";
constexpr std::string_view kClosers = "])>}";
constexpr const char* kExample = "an input looks like image:float32[batch=1,3,224,224]";
constexpr const char* kRange = "write n=1..64 for a range, n=8 for an example size, or n=1..64=8 for both";

std::optional<DType> DTypeNamed(std::string_view word) {
  static constexpr auto kAliases = std::to_array<std::pair<std::string_view, DType>>({
      {"float", DType::kFloat32},  {"f32", DType::kFloat32},      {"fp32", DType::kFloat32},
      {"double", DType::kFloat64}, {"f64", DType::kFloat64},      {"fp64", DType::kFloat64},
      {"half", DType::kFloat16},   {"f16", DType::kFloat16},      {"fp16", DType::kFloat16},
      {"bf16", DType::kBFloat16},  {"long", DType::kInt64},       {"i64", DType::kInt64},
      {"i32", DType::kInt32},      {"short", DType::kInt16},      {"i16", DType::kInt16},
      {"i8", DType::kInt8},        {"byte", DType::kUInt8},       {"u8", DType::kUInt8},
      {"boolean", DType::kBool},   {"cfloat", DType::kComplex64}, {"cdouble", DType::kComplex128},
  });
  for (const auto& [alias, dtype] : kAliases) {
    if (alias == word) return dtype;
  }
  for (int code = 0; code <= static_cast<int>(DType::kComplex128); ++code) {
    if (ir::Name(static_cast<DType>(code)) == word) return static_cast<DType>(code);
  }
  return std::nullopt;
}

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || static_cast<unsigned char>(c) >= 0x80;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Argument Whole() {
    Argument argument = Named(0);
    if (SkipSpaces() < text_.size()) Fail(at_, "unexpected text after the input", "give each input its own --input");
    return argument;
  }

 private:
  [[noreturn]] void Fail(size_t where, std::string_view reason, std::string hint = kExample) const {
    const auto starts_character = [](char c) { return (c & 0xc0) != 0x80; };
    const auto column = std::ranges::count_if(Printable(text_.substr(0, where)), starts_character);
    throw Failure({{.reason = absl::StrCat("cannot read the input: ", reason),
                    .hint = std::move(hint),
                    .source = absl::StrCat(Printable(text_), "\n", std::string(column, ' '), "^")}});
  }

  size_t SkipSpaces() {
    while (at_ < text_.size() && absl::ascii_isspace(text_[at_])) ++at_;
    return at_;
  }
  char Peek() { return SkipSpaces() < text_.size() ? text_[at_] : '\0'; }
  bool Take(std::string_view token) {
    const bool found = text_.substr(SkipSpaces()).starts_with(token);
    if (found) at_ += token.size();
    return found;
  }
  template <typename Predicate>
  std::string_view TakeWhile(Predicate accepts) {
    const size_t start = SkipSpaces();
    while (at_ < text_.size() && accepts(text_[at_])) ++at_;
    return text_.substr(start, at_ - start);
  }
  bool AtOpener() { return kOpeners.find(Peek()) != std::string_view::npos; }
  bool AtSize() { return absl::ascii_isdigit(Peek()) || Peek() == '?' || Peek() == '-'; }
  bool TakeTimes() { return Take("x") || Take("X") || Take("*") || Take("×"); }

  // Any kind of brackets, around items that commas separate.
  template <typename ReadItem>
  void Bracketed(ReadItem read_item) {
    if (!AtOpener()) Fail(at_, "expected an opening bracket");
    const std::string_view closer = kClosers.substr(kOpeners.find(text_[at_++]), 1);
    while (!Take(closer)) {
      if (at_ == text_.size()) Fail(at_, absl::StrCat("expected '", closer, "'"));
      read_item();
      if (!Take(",") && Peek() != closer[0]) Fail(at_, absl::StrCat("expected ',' or '", closer, "'"));
    }
  }

  // A name runs to the last colon before any bracket, so it may hold colons and spaces itself.
  Argument Named(int depth) {
    if (depth > kMaxNesting) Fail(at_, absl::StrCat("nested more than ", kMaxNesting, " deep"));
    const std::string_view rest = text_.substr(SkipSpaces());
    const size_t colon = rest.substr(0, rest.find_first_of("[(<{])>},\"'")).rfind(':');
    if (colon == std::string_view::npos) return Typed(depth);
    const std::string_view name = absl::StripTrailingAsciiWhitespace(rest.substr(0, colon));
    if (name.empty()) Fail(at_, "expected a name before ':'");
    at_ += colon + 1;
    Argument argument = Typed(depth);
    argument.name = name;
    return argument;
  }

  Argument Typed(int depth) {
    if (Peek() == '"' || Peek() == '\'') return {.kind = Kind::kConstant, .constant = Quoted()};
    if (AtOpener()) return Tensor(DType::kFloat32);
    if (std::optional<Argument> number = Literal()) return *std::move(number);
    if (AtSize()) return Tensor(DType::kFloat32);

    const size_t start = at_;
    const std::string spelled = absl::AsciiStrToLower(TakeWhile(IsWordCharacter));
    const std::string_view word = absl::StripPrefix(spelled, "torch.");
    if (word == "none" || word == "null") return {.kind = Kind::kConstant};
    if (word == "const") return Constant();
    if (word == "optional" || word == "list" || word == "sequence") return Wrapped(word == "optional", depth);
    if (word == "tuple" || word == "dict") return Container(word == "dict", depth);

    const bool has_shape = AtOpener() || AtSize();
    if (!has_shape && (word == "int" || word == "float" || word == "bool")) return Number(word);
    if (word == "int") Fail(start, "'int' could be int32 or int64", "write one of those; token ids are int64");
    const std::optional<DType> dtype = DTypeNamed(word);
    if (!dtype) Fail(start, word.empty() ? "expected a dtype or a shape" : "unknown dtype");
    if (!has_shape) Fail(at_, "expected a shape", "write [] for a 0-d tensor, or int, float or bool for a number");
    return Tensor(*dtype);
  }

  std::string Quoted() {
    const size_t end = text_.find(text_[at_], at_ + 1);
    if (end == std::string_view::npos) Fail(at_, "this quote is never closed");
    const size_t start = std::exchange(at_, end + 1) + 1;
    return std::string(text_.substr(start, end - start));
  }

  std::optional<Argument> Literal() {
    const size_t start = SkipSpaces();
    const std::string word = absl::AsciiStrToLower(TakeWhile([](char c) { return IsWordCharacter(c) || c == '-'; }));
    const auto number = [](DType dtype, auto value) {
      return Argument{.kind = Kind::kNumber, .dtype = dtype, .constant = value};
    };
    if (word == "true" || word == "false") return number(DType::kBool, word == "true");
    if (word.find('x') == std::string::npos && !TakeTimes()) {
      if (int64_t integer = 0; absl::SimpleAtoi(word, &integer)) return number(DType::kInt64, integer);
      if (double real = 0; absl::SimpleAtod(word, &real)) return number(DType::kFloat64, real);
    }
    at_ = start;
    return std::nullopt;
  }

  Argument Constant() {
    std::optional<Argument> number = Literal();
    if (!number) Fail(at_, "expected a number, true or false", "a constant looks like 'steps:const 3'");
    number->kind = Kind::kConstant;
    return *std::move(number);
  }

  Argument Number(std::string_view type) {
    const DType dtype = type == "int" ? DType::kInt64 : *DTypeNamed(type == "float" ? "double" : type);
    Argument number{.kind = Kind::kNumber, .dtype = dtype};
    if (!Take("=")) return number;
    const size_t start = SkipSpaces();
    const std::optional<Argument> example = Literal();
    const bool widens = example && example->dtype == DType::kInt64 && dtype == DType::kFloat64;
    if (!example || (example->dtype != dtype && !widens)) Fail(start, absl::StrCat("expected a value of type ", type));
    number.constant = example->constant;
    return number;
  }

  Argument Wrapped(bool optional, int depth) {
    const size_t start = SkipSpaces();
    Argument wrapper = Container(/*keyed=*/false, depth);
    if (wrapper.items.size() != 1) Fail(start, "expected one type inside", "a list of fixed length is tuple(...)");
    Argument item = std::move(wrapper.items.front());
    const bool fits = item.kind == Kind::kTensor || (optional && item.kind == Kind::kSequence);
    if (!fits || item.optional)
      Fail(start + 1, "expected a tensor", "write list[float32[n,3]] or optional[float32[3]]");
    item.optional = optional;
    if (!optional) item.kind = Kind::kSequence;
    return item;
  }

  Argument Container(bool keyed, int depth) {
    Argument container{.kind = keyed ? Kind::kDict : Kind::kTuple};
    Bracketed([&] {
      const size_t start = at_;
      Argument& item = container.items.emplace_back(Named(depth + 1));
      if (!keyed) return;
      if (item.name.empty()) Fail(start, "expected a key", "write dict(left:float32[3], right:float32[3])");
      container.keys.emplace_back(std::exchange(item.name, ""));
    });
    return container;
  }

  Argument Tensor(DType dtype) {
    Argument tensor{.kind = Kind::kTensor, .dtype = dtype};
    const auto read_product = [&] {
      do {
        if (tensor.axes.size() == kMaxRank) Fail(at_, absl::StrCat("more than ", kMaxRank, " axes"));
        tensor.axes.push_back(Axis());
      } while (TakeTimes());
    };
    if (AtOpener()) {
      Bracketed([&] {
        const std::optional<Argument::Axis> derived = tensor.axes.size() < kMaxRank ? DerivedAxis() : std::nullopt;
        derived ? tensor.axes.push_back(*derived) : read_product();
      });
    } else {
      read_product();
    }
    return tensor;
  }

  Argument::Axis Axis() {
    if (absl::ascii_isdigit(Peek())) return {.size = Size()};
    Argument::Axis axis{.name = std::string(Take("?") || Take("-1") ? kUnnamedAxis : AxisName())};
    RangeAndExample(axis);
    return axis;
  }

  // "n+m" or "16*n". In "n*3" and "1*3*n" the stars stand between axes.
  std::optional<Argument::Axis> DerivedAxis() {
    const std::string_view rest = text_.substr(SkipSpaces());
    const std::string_view text = absl::StripTrailingAsciiWhitespace(rest.substr(0, rest.find_first_of(",=])>}")));
    const bool is_sum = text.find_first_of("+-") != std::string_view::npos;
    Argument::Axis axis{.name = std::string(text), .formula = ParseAxisFormula(text)};
    if (!axis.formula || (!is_sum && !absl::ascii_isdigit(text.front()))) return std::nullopt;
    at_ += text.size();
    RangeAndExample(axis);
    return axis;
  }

  // "=16", "=1..64", or both.
  void RangeAndExample(Argument::Axis& axis) {
    while (!(axis.size && axis.range) && Take("=")) {
      const size_t start = SkipSpaces();
      const std::optional<int64_t> first = Peek() == '.' ? std::nullopt : std::optional(Size());
      const bool is_range = Take("..");
      if (is_range ? axis.range.has_value() : axis.size || !first) Fail(start, "expected a size or a range", kRange);
      if (!is_range) {
        axis.size = first;
        continue;
      }
      axis.range = {first.value_or(0), absl::ascii_isdigit(Peek()) ? Size() : ir::kSizeBounds.upper};
      if (axis.range->lower > axis.range->upper) Fail(start, "this range is empty", kRange);
    }
  }

  std::string_view AxisName() {
    const size_t start = SkipSpaces();
    const std::string_view name = TakeWhile(IsWordCharacter);
    if (name.empty()) Fail(start, "expected a size, or the name of a dynamic axis");
    const size_t last = name.find_last_not_of("0123456789");
    if (last > 0 && last + 1 < name.size() && name[last] == 'x') {
      Fail(start + last, "this 'x' could be part of a name or stand between sizes", "put commas between the axes");
    }
    return absl::AsciiStrToLower(name) == "none" ? kUnnamedAxis : name;
  }

  int64_t Size() {
    const size_t start = SkipSpaces();
    const std::string_view digits = TakeWhile(absl::ascii_isdigit);
    if (digits.empty()) Fail(start, "expected a size");
    int64_t size = 0;
    if (!absl::SimpleAtoi(digits, &size) || size > ir::kSizeBounds.upper) Fail(start, "this size is too large");
    return size;
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

Argument ParseInputSpec(std::string_view text) {
  // "1,4" and "x:1,3,224,224" can only be shapes.
  const size_t start = text.rfind(':') + 1;
  const std::string_view sizes = text.substr(start);
  if (absl::StrContains(sizes, ',') && sizes.find_first_not_of("0123456789,-? ") == std::string_view::npos) {
    const std::string bracketed = absl::StrCat(text.substr(0, start), "float32[", sizes, "]");
    return Parser(bracketed).Whole();
  }
  return Parser(text).Whole();
}

}  // namespace tsonnx::program
