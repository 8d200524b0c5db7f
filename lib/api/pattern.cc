#include "lib/api/pattern.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace tsonnx::api {
namespace {

constexpr int kDeepestPattern = 64;
constexpr auto kCommutative =
    std::to_array<std::string_view>({"Add", "And", "Equal", "Max", "Min", "Mul", "Or", "Sum", "Xor"});

class PatternParser {
 public:
  explicit PatternParser(std::string_view text) : text_(text), rest_(text) {}

  Pattern Whole() {
    Pattern pattern = Term(0);
    Expect(absl::StripAsciiWhitespace(rest_).empty() && !pattern.op.empty(), "one operator with its inputs");
    return pattern;
  }

 private:
  void Expect(bool holds, std::string_view what) const {
    ir::Require(holds, "the pattern '", text_, "' needs ", what, " at character ", text_.size() - rest_.size() + 1);
  }

  bool Take(std::string_view symbol) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, symbol);
  }

  std::string Word() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    const auto belongs = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == ':'; };
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
    Expect(!word.empty() && !absl::ascii_isdigit(word.front()), "a name");
    rest_.remove_prefix(word.size());
    return word;
  }

  Pattern Term(int depth) {
    Expect(depth < kDeepestPattern, "less nesting");
    Pattern pattern{.name = Word()};
    if (Take("=")) {
      pattern.op = Word();
      Expect(Take("("), "'('");
    } else if (Take("(")) {
      pattern.op = std::exchange(pattern.name, "_");
    } else {
      return pattern;
    }
    do {
      pattern.inputs.push_back(Term(depth + 1));
    } while (Take(","));
    Expect(Take(")"), "',' or ')'");
    return pattern;
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Pattern Pattern::Parse(std::string_view text) { return PatternParser(text).Whole(); }

std::vector<Pattern::Bindings> Pattern::Matches(ir::Value* value, Bindings bound) const {
  if (name != "_" && (value == nullptr || bound.try_emplace(name, value).first->second != value)) return {};
  if (op.empty()) return {bound};
  const ir::Node* node = value != nullptr ? value->producer : nullptr;
  if (node == nullptr || node->op != op || node->output() != value || node->inputs.size() != inputs.size()) return {};
  std::vector<ir::ValueList> orders = {node->inputs};
  if (inputs.size() == 2 && std::ranges::count(kCommutative, op) > 0)
    orders.push_back({node->input(1), node->input(0)});
  std::vector<Bindings> all;
  for (const ir::ValueList& operands : orders) {
    std::vector<Bindings> so_far = {bound};
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const Bindings& earlier : std::exchange(so_far, {})) {
        std::ranges::move(inputs[i].Matches(operands[i], earlier), std::back_inserter(so_far));
      }
    }
    for (Bindings& found : so_far) {
      if (std::ranges::count(all, found) == 0) all.push_back(std::move(found));
    }
  }
  return all;
}

}  // namespace tsonnx::api
