#include "lib/pt2/fields.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tsonnx::pt2 {
namespace {

// Frames are `File "NAME", line N, in FUNCTION`, each followed by its text.
ir::SourceLine InnermostOwnLine(std::string_view traceback) {
  ir::SourceLine found;
  bool is_in_torch = true;
  bool wants_text = false;
  for (std::string_view line : absl::StrSplit(traceback, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&line, "File \"")) {
      if (std::exchange(wants_text, false)) found.text = line;
      continue;
    }
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(line, absl::MaxSplits("\", line ", 1));
    const bool is_torchs =
        absl::StrContains(parts.first, "-packages/torch/") || absl::StrContains(parts.first, "/tsonnx/_");
    int number = 0;
    wants_text =
        (is_in_torch || !is_torchs) && absl::SimpleAtoi(parts.second.substr(0, parts.second.find(',')), &number);
    if (!wants_text) continue;
    found = {std::string(parts.first), number};
    is_in_torch = is_torchs;
  }
  return found;
}

// Entries are `key,path,class`, joined by semicolons, the innermost last.
std::string InnermostPath(std::string_view stack) {
  const std::vector<std::string_view> fields = absl::StrSplit(stack.substr(stack.rfind(';') + 1), ',');
  return fields.size() > 2 ? std::string(fields[fields.size() - 2]) : "";
}

}  // namespace

Json ParseJson(std::string_view text) {
  constexpr size_t kMaxDepth = size_t{16} * kMaxNesting;
  Json parsed = Json::parse(text);
  std::vector<std::pair<const Json*, size_t>> pending = {{&parsed, 0}};
  while (!pending.empty()) {
    const auto [value, depth] = pending.back();
    pending.pop_back();
    ir::Require(depth <= kMaxDepth, "its JSON is nested more than ", kMaxDepth, " deep");
    for (const Json& item : *value) {
      if (item.is_structured()) pending.emplace_back(&item, depth + 1);
    }
  }
  return parsed;
}

std::pair<const std::string&, const Json&> Alternative(const Json& value) {
  ir::Require(value.is_object() && value.size() == 1, "a field of the program has an unknown form");
  return {value.begin().key(), value.begin().value()};
}

at::ScalarType ToDType(const Json& code) {
  constexpr int kLastInOrder = 12;  // up to here they are c10's, plus 1
  const int number = code.get<int>();
  if (number >= 1 && number <= kLastInOrder) return static_cast<at::ScalarType>(number - 1);
  const std::map<int, at::ScalarType> others = {
      {13, at::kBFloat16},       {28, at::kUInt16},          {29, at::kFloat8_e4m3fn},
      {30, at::kFloat8_e5m2},    {31, at::kFloat8_e4m3fnuz}, {32, at::kFloat8_e5m2fnuz},
      {33, at::kFloat8_e8m0fnu}, {34, at::kUInt32},          {35, at::kUInt64}};
  ir::Require(others.contains(number), "the program has a dtype that tsonnx does not know (", number, ")");
  return others.at(number);
}

ir::OriginPtr OriginOf(const Json& node, std::string op) {
  const Json& metadata = node.at("metadata");
  return std::make_shared<const ir::Origin>(
      std::move(op), InnermostPath(metadata.value("nn_module_stack", "")),
      [traceback = metadata.value("stack_trace", "")] { return InnermostOwnLine(traceback); });
}

}  // namespace tsonnx::pt2
