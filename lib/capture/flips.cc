#include "lib/capture/flips.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace tsonnx::capture {
namespace {

constexpr int kMaxFormulaNodes = 256;
constexpr int64_t kEverySizeWithin = 1024;  // of the example's; beyond that, only doubles and halves
constexpr int64_t kLargestSize = int64_t{1} << 24;
constexpr int64_t kCommonStride = 32;  // most models that ask for a multiple of something take a multiple of this

// Says whether all its symbols are named axes.
bool CollectAxes(const ir::Dim& dim, std::set<std::string>& axes) {
  const auto collect = [&](const std::shared_ptr<const ir::Atom>& atom) {
    if (atom->kind != ir::Atom::Kind::kSymbol) return CollectAxes(atom->lhs, axes) && CollectAxes(atom->rhs, axes);
    if (!atom->symbol.name.empty()) axes.insert(atom->symbol.name);
    return !atom->symbol.name.empty();
  };
  const auto collect_term = [&](const ir::Term& term) { return std::ranges::all_of(term.factors, collect); };
  return !dim.is_unknown() && std::ranges::all_of(dim.terms(), collect_term);
}

// A size without a name is told from others by its value for the example, and may depend on any axis.
void Describe(const ir::Dim& dim, const Sizes& example, Formula& formula) {
  if (CollectAxes(dim, formula.axes)) {
    absl::StrAppend(&formula.text, dim, ",");
    return;
  }
  for (const auto& [axis, size] : example) formula.axes.insert(axis);
  absl::StrAppend(&formula.text, "~", ValuesAt(example).Of(dim), ",");
}

void Describe(const ir::Value& value, const Sizes& example, Formula& formula, int& budget) {
  if (value.constant) {
    absl::StrAppend(&formula.text, "#", value.constant->Hash(), " ");
  } else if (value.contents && HasExpression(value)) {
    for (const ir::Dim& dim : *value.contents) Describe(dim, example, formula);
  } else {
    ir::Require(value.producer != nullptr && --budget >= 0, "the condition has no short formula");
    absl::StrAppend(&formula.text, value.producer->op, "/", value.producer->inputs.size(), " ");
    for (const ir::Value* input : value.producer->inputs) {
      if (input != nullptr) Describe(*input, example, formula, budget);
    }
  }
}

std::optional<bool> Holds(const ir::Value& condition, const Sizes& sizes) try {
  const ir::TensorData value = ValuesAt(sizes).Of(condition);
  return value.numel() == 1 ? std::optional(value.DoubleAt(0) != 0) : std::nullopt;
} catch (const ir::Refusal&) {
  return std::nullopt;
}

// The nearest first, and an empty axis last.
std::vector<int64_t> SizesAround(int64_t start) {
  std::vector<int64_t> sizes;
  for (int64_t distance = 1; distance <= kEverySizeWithin; ++distance) {
    if (start > distance) sizes.push_back(start - distance);
    sizes.push_back(start + distance);
  }
  for (int64_t size = start / 2; size > 0; size /= 2) sizes.push_back(size);
  for (int64_t size = kEverySizeWithin; size <= kLargestSize; size *= 2) sizes.push_back(size);
  sizes.push_back(0);
  return sizes;
}

std::vector<Sizes> FlipsAlong(const std::set<std::string>& axes, const ir::Value& condition, const Sizes& start,
                              bool at_start) {
  const auto flips = [&](const Sizes& sizes) { return Holds(condition, sizes).value_or(at_start) != at_start; };
  const int64_t example = start.at(*axes.begin());

  std::vector<Sizes> found;
  bool has_stride = false;
  bool has_ratio = false;
  for (const int64_t size : SizesAround(example)) {
    const bool is_stride = size % kCommonStride == 0;
    const bool is_ratio = size % std::max<int64_t>(example, 1) == 0 || 2 * size == example;
    const bool is_wanted = found.size() < kSizesPerBranch || (is_stride && !has_stride) || (is_ratio && !has_ratio);
    if (!is_wanted || (size == 0 && !found.empty())) continue;
    Sizes sizes = start;
    for (const std::string& axis : axes) sizes[axis] = size;
    if (!flips(sizes) || std::ranges::count(found, sizes) > 0) continue;
    found.push_back(std::move(sizes));
    has_stride |= is_stride;
    has_ratio |= is_ratio;
  }
  for (const Sizes& first : std::vector(found)) {
    for (const auto& [other, size] : start) {
      Sizes both = first;
      both[other] = size + first.at(*axes.begin()) - example;
      if (!axes.contains(other) && both[other] > 0 && flips(both)) found.push_back(std::move(both));
    }
  }
  return found;
}

}  // namespace

std::optional<Formula> FormulaOf(const ir::Value& condition, const Sizes& example) try {
  Formula formula;
  int budget = kMaxFormulaNodes;
  Describe(condition, example, formula, budget);
  return formula;
} catch (const ir::Refusal&) {
  return std::nullopt;
}

std::optional<Flips> FlipsOf(const ir::Value& condition, const Sizes& start, const std::set<std::string>& axes) {
  const std::optional<bool> at_start = Holds(condition, start);
  if (!at_start) return std::nullopt;
  Flips flips;
  for (const std::string& axis : axes) flips.push_back(FlipsAlong({axis}, condition, start, *at_start));
  if (axes.size() > 1 && std::ranges::all_of(flips, std::ranges::empty)) {
    flips.push_back(FlipsAlong(axes, condition, start, *at_start));
  }
  std::erase_if(flips, std::ranges::empty);
  return flips;
}

}  // namespace tsonnx::capture
