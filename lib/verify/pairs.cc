#include "lib/verify/pairs.h"

#include <ATen/ScalarOps.h>

#include <deque>
#include <ranges>

#include "lib/program/arguments.h"
#include "lib/program/compare.h"

namespace tsonnx::verify {
namespace {

// Walks the expected value, and takes as many outputs as it flattens to.
class Matcher {
 public:
  explicit Matcher(const std::vector<program::NamedValue>& actual) : actual_(actual) {
    for (const program::NamedValue& output : actual) pending_.emplace_back(pending_.size(), output.value);
  }

  void Match(const c10::IValue& expected, bool is_whole = false) {
    const bool is_container = program::IsContainer(expected);
    const c10::IValue next = pending_.empty() ? c10::IValue() : pending_.front().second;
    if (next.isString() && (!is_container || (expected.isList() && next.toStringRef() == kListLeftOut))) {
      pending_.pop_front();
    } else if (expected.isTensor()) {
      MatchTensor(program::AsStored(expected.toTensor()));
    } else if (expected.isScalar()) {
      MatchTensor(c10::scalar_to_tensor(expected.toScalar()));
    } else if (expected.isNone()) {
      // In place of a tuple, it is one output for each item.
      while (!pending_.empty() && pending_.front().second.isNone()) pending_.pop_front();
    } else if (is_container) {
      if (expected.isList() || (is_whole && program::Items(expected).empty())) SpreadSequence();
      for (const c10::IValue& item : program::Items(expected)) Match(item);
    }
  }

  std::vector<Pair> Finish() && {
    for (const auto& [output, value] : pending_) {
      pairs_.push_back({.name = actual_[output].name, .output = output, .fault = "has no counterpart in PyTorch"});
    }
    return std::move(pairs_);
  }

 private:
  // A list of run-time length is one output, and so is an empty result.
  void SpreadSequence() {
    if (pending_.empty() || !pending_.front().second.isList()) return;
    const auto [output, value] = pending_.front();
    pending_.pop_front();
    for (const c10::IValue& item : std::views::reverse(value.toListRef())) pending_.emplace_front(output, item);
  }

  void MatchTensor(const at::Tensor& expected) {
    if (pending_.empty()) {
      pairs_.push_back({.name = "(missing)", .fault = absl::StrCat("should be ", program::TypeOf(expected))});
      return;
    }
    const auto [output, value] = pending_.front();
    pending_.pop_front();
    Pair& pair = pairs_.emplace_back(Pair{.name = actual_[output].name, .output = output, .expected = expected});
    if (value.isTensor()) {
      pair.actual = value.toTensor();
    } else {
      pair.fault = absl::StrCat("is no tensor, but should be ", program::TypeOf(expected));
    }
  }

  const std::vector<program::NamedValue>& actual_;
  std::deque<std::pair<size_t, c10::IValue>> pending_;  // each with its position
  std::vector<Pair> pairs_;
};

}  // namespace

std::vector<Pair> PairUp(const c10::IValue& expected, const std::vector<program::NamedValue>& actual) {
  Matcher matcher(actual);
  matcher.Match(expected, /*is_whole=*/true);
  return std::move(matcher).Finish();
}

}  // namespace tsonnx::verify
