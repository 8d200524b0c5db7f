// The methods of strings, which exist only during export. TorchScript's strings are bytes, with ASCII's letters.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/lowering/references.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_lists.h"
#include "symbolics/common/python_strings.h"

namespace tsonnx::symbolics::strings {
namespace {

using namespace python;
using Strings = std::vector<std::string>;
constexpr size_t kAbsent = std::string::npos;

const std::string& TextAt(Call& call, size_t position) {
  return call.string(call.schema().arguments.at(position).name);
}
const std::string& Self(Call& call) { return TextAt(call, 0); }
List ToList(const Strings& strings) { return {{strings.begin(), strings.end()}}; }
std::string Reversed(std::string_view text) { return {text.rbegin(), text.rend()}; }

const std::string& Separator(Call& call, std::string_view name) {
  const std::string& separator = call.string(name);
  Require(!separator.empty(), "`", name, "` is an empty string");
  return separator;
}

Value Character(Call& call) {
  const int64_t length = std::ssize(Self(call));
  const int64_t index = call.integer("index");
  RaiseUnless(index >= -length && index < length, "string index out of range");
  return Self(call).substr(index < 0 ? index + length : index, 1);
}

Value Characters(Call& call) {
  Strings characters;
  for (const char character : Self(call)) characters.emplace_back(1, character);
  return ToList(characters);
}

Value Substring(Call& call) {
  const Progression places = ReadSlice(call, Self(call).size());
  const std::optional<Ints> known = ir::Known(Dims{places.first, places.step, places.count});
  if (!known) Refuse("a string cannot be sliced at run time");
  std::string result;
  for (int64_t i = 0; i < (*known)[2]; ++i) result += Self(call).at((*known)[0] + i * (*known)[1]);
  return result;
}

Value Join(Call& call) {
  Strings parts;
  const Value values = Resolve(call, call.value("values"));
  for (const Value& part : values.as<List>().items) parts.push_back(part.as<std::string>());
  return absl::StrJoin(parts, Self(call));
}

// The part of `self` that a search looks at. Here an `end` of -1 is the very end.
struct Window {
  int64_t start;
  std::string_view text;
};
Window ReadWindow(Call& call) {
  const std::string_view self = Self(call);
  const int64_t length = std::ssize(self);
  int64_t start = call.integer("start");
  int64_t end = call.integer("end");
  if (start < 0) start = std::max<int64_t>(length + start, 0);
  if (end < 0) end = std::max<int64_t>(length + end + 1, 0);
  return {start, start < std::min(end, length) ? self.substr(start, end - start) : ""};
}

Symbolic Find(bool last, bool must_exist) {
  return [=](Call& call) -> Value {
    const Window window = ReadWindow(call);
    const size_t place = last ? window.text.rfind(call.string("substr")) : window.text.find(call.string("substr"));
    RaiseUnless(place != kAbsent || !must_exist, "substring not found");
    return place == kAbsent ? -1 : window.start + static_cast<int64_t>(place);
  };
}

// A negative `max` is no limit.
Strings SplitAt(std::string_view text, const std::string& separator, int64_t max = -1) {
  return absl::StrSplit(text, absl::MaxSplits(separator, static_cast<int>(std::clamp<int64_t>(max, -1, INT32_MAX))));
}

Value Count(Call& call) { return SplitAt(ReadWindow(call).text, Separator(call, "substr")).size() - 1; }

Value SplitFromLeft(Call& call) {
  if (call.has("separator")) return ToList(SplitAt(Self(call), Separator(call, "separator"), call.integer("max")));
  call.ignore({"max"});  // as TorchScript does
  return ToList(absl::StrSplit(Self(call), absl::ByAnyChar(" \t\n\r"), absl::SkipEmpty()));
}

Strings SplitFromRight(Call& call, int64_t max) {
  Strings parts = SplitAt(Reversed(Self(call)), Reversed(Separator(call, "separator")), max);
  std::ranges::reverse(parts);
  for (std::string& part : parts) std::ranges::reverse(part);
  return parts;
}

Value Partition(Call& call) {
  const Strings parts = SplitAt(Self(call), Separator(call, "separator"), 1);
  if (parts.size() == 1) return Tuple{{parts[0], std::string(), std::string()}};
  return Tuple{{parts[0], call.string("separator"), parts[1]}};
}

Value PartitionFromRight(Call& call) {
  const Strings parts = SplitFromRight(call, 1);
  if (parts.size() == 1) return Tuple{{std::string(), std::string(), parts[0]}};
  return Tuple{{parts[0], call.string("separator"), parts[1]}};
}

Value Replace(Call& call) {
  return absl::StrJoin(SplitAt(Self(call), Separator(call, "old"), call.integer("max")), call.string("new"));
}

Symbolic Strip(bool left, bool right) {
  return [=](Call& call) -> Value {
    std::string text = Self(call);
    const std::string& characters = call.string("chars");
    if (right) text.erase(text.find_last_not_of(characters) + 1);
    if (left) text.erase(0, text.find_first_not_of(characters));
    return text;
  };
}

// `before` says how much of the padding goes in front.
Symbolic Justify(int64_t (*before)(int64_t padding, int64_t width)) {
  return [=](Call& call) -> Value {
    const std::string fill = call.string("fillchar", "0");
    RaiseUnless(fill.size() == 1, "the fill character must be exactly one character long");
    const int64_t width = call.integer("width");
    const int64_t padding = std::max<int64_t>(width - std::ssize(Self(call)), 0);
    const int64_t front = before(padding, width);
    return std::string(front, fill[0]) + Self(call) + std::string(padding - front, fill[0]);
  };
}

// `upper` says whether a character becomes a capital, given the text before it.
Symbolic Recase(bool (*upper)(std::string_view before, char character)) {
  return [=](Call& call) -> Value {
    std::string result;
    for (const char c : Self(call)) result += upper(result, c) ? absl::ascii_toupper(c) : absl::ascii_tolower(c);
    return result;
  };
}

Symbolic ConsistsOf(bool (*is_member)(unsigned char)) {
  return [=](Call& call) -> Value { return !Self(call).empty() && std::ranges::all_of(Self(call), is_member); };
}

Symbolic HasOnlyCase(bool (*wanted)(unsigned char), bool (*other)(unsigned char)) {
  return [=](Call& call) -> Value {
    return std::ranges::any_of(Self(call), wanted) && std::ranges::none_of(Self(call), other);
  };
}

Value Ordinal(Call& call) {
  RaiseUnless(Self(call).size() == 1, "ord() takes a string of one character");
  return static_cast<unsigned char>(Self(call).front());
}

void RegisterSearches(Registry& registry) {
  const auto add = [&](Keys keys, Symbolic symbolic) { AddStringOperator(registry, keys, std::move(symbolic)); };
  add({"aten::find"}, Find(/*last=*/false, /*must_exist=*/false));
  add({"aten::rfind"}, Find(/*last=*/true, /*must_exist=*/false));
  add({"aten::index.str"}, Find(/*last=*/false, /*must_exist=*/true));
  add({"aten::rindex"}, Find(/*last=*/true, /*must_exist=*/true));
  add({"aten::count"}, Count);
  add({"aten::startswith"}, [](Call& call) { return ReadWindow(call).text.starts_with(call.string("substr")); });
  add({"aten::endswith"}, [](Call& call) { return ReadWindow(call).text.ends_with(call.string("substr")); });
  add({"aten::split.str"}, SplitFromLeft);
  add({"aten::rsplit"}, [](Call& call) { return ToList(SplitFromRight(call, call.integer("max"))); });
  add({"aten::partition"}, Partition);
  add({"aten::rpartition"}, PartitionFromRight);
  add({"aten::replace"}, Replace);
}

void RegisterLetters(Registry& registry) {
  const auto add = [&](Keys keys, Symbolic symbolic) { AddStringOperator(registry, keys, std::move(symbolic)); };
  add({"aten::upper"}, Recase([](std::string_view, char) { return true; }));
  add({"aten::lower"}, Recase([](std::string_view, char) { return false; }));
  add({"aten::swapcase"}, Recase([](std::string_view, char c) { return absl::ascii_islower(c); }));
  add({"aten::capitalize"}, Recase([](std::string_view before, char) { return before.empty(); }));
  add({"aten::title"},
      Recase([](std::string_view before, char) { return before.empty() || !absl::ascii_isalpha(before.back()); }));
  add({"aten::isalpha"}, ConsistsOf(absl::ascii_isalpha));
  add({"aten::isalnum"}, ConsistsOf(absl::ascii_isalnum));
  add({"aten::isspace"}, ConsistsOf(absl::ascii_isspace));
  add({"aten::isdigit", "aten::isdecimal", "aten::isnumeric"}, ConsistsOf(absl::ascii_isdigit));
  add({"aten::isupper"}, HasOnlyCase(absl::ascii_isupper, absl::ascii_islower));
  add({"aten::islower"}, HasOnlyCase(absl::ascii_islower, absl::ascii_isupper));
  add({"aten::ord"}, Ordinal);
  add({"aten::chr"}, [](Call& call) { return std::string(1, static_cast<char>(call.integer("i"))); });
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, Symbolic symbolic) { AddStringOperator(registry, keys, std::move(symbolic)); };
  add({"aten::len.str"}, [](Call& call) { return Self(call).size(); });
  add({"aten::add.str"}, [](Call& call) { return Self(call) + TextAt(call, 1); });
  add({"aten::__getitem__.str", "prim::StringIndex"}, Character);
  add({"aten::list"}, Characters);
  add({"aten::slice.str"}, Substring);
  add({"aten::join"}, Join);
  add({"aten::strip"}, Strip(/*left=*/true, /*right=*/true));
  add({"aten::lstrip"}, Strip(/*left=*/true, /*right=*/false));
  add({"aten::rstrip"}, Strip(/*left=*/false, /*right=*/true));
  add({"aten::ljust"}, Justify([](int64_t, int64_t) { return int64_t{0}; }));
  add({"aten::rjust", "aten::zfill"}, Justify([](int64_t padding, int64_t) { return padding; }));
  add({"aten::center"}, Justify([](int64_t padding, int64_t width) { return padding / 2 + (padding & width & 1); }));
  RegisterSearches(registry);
  RegisterLetters(registry);
}

}  // namespace tsonnx::symbolics::strings
