#include "lib/conditions/facts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace tsonnx::conditions {
namespace {

using lowering::Sizes;

constexpr int kMaxBoxes = 400;
constexpr int64_t kAllSizesUpTo = 72;
constexpr int64_t kLargestCandidate = int64_t{1} << 16;

// Where to cut a range in two. Conditions mostly flip at small numbers, so a wide range is cut near its small end.
int64_t LastOfLowerPart(ir::Bounds range) {
  if (range.lower < 0 && range.upper >= 0) return -1;
  if (range.upper < 0) return -LastOfLowerPart({-range.upper, range.lower == INT64_MIN ? INT64_MAX : -range.lower}) - 1;
  if (range.lower <= 1) return range.lower;
  return range.upper / 8 > range.lower ? 4 * range.lower : std::midpoint(range.lower, range.upper);
}

// Near the start first, and an empty axis last.
std::vector<int64_t> Candidates(int64_t start, const std::vector<int64_t>& thresholds) {
  std::vector<int64_t> sizes(kAllSizesUpTo);
  std::iota(sizes.begin(), sizes.end(), 1);
  for (int64_t step = 1; step <= 4; ++step) sizes.insert(sizes.end(), {start - step, start + step, start * step});
  for (int64_t count = 1; count <= kAllSizesUpTo; ++count) {
    for (const int64_t patch : {8, 14, 16}) sizes.push_back(count * patch);
  }
  for (int64_t power = 64; power <= kLargestCandidate; power *= 2) sizes.insert(sizes.end(), {power, power * 3 / 2});
  for (const int64_t threshold : thresholds) sizes.insert(sizes.end(), {threshold - 1, threshold, threshold + 1});
  std::erase_if(sizes, [](int64_t size) { return size <= 0; });
  std::ranges::sort(sizes, {}, [&](int64_t size) { return std::pair(std::abs(size - start), size); });
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  sizes.push_back(0);
  return sizes;
}

// For each axis, how many times 2 divides its new size, or -1. A model that rejects one size may well take a rounder.
std::vector<int> KindOfChange(const Sizes& sizes, const Sizes& start) {
  constexpr int kRoundEnough = 5;
  std::vector<int> kind;
  for (const auto& [axis, size] : sizes) {
    kind.push_back(size == start.at(axis) ? -1 : std::min(kRoundEnough, std::countr_zero(static_cast<uint64_t>(size))));
  }
  return kind;
}

}  // namespace

Facts Facts::With(Condition fact) const {
  Facts more = *this;
  const auto repeats = [&](const Condition& known) { return ir::Provably(fact.Given(known)); };
  if (std::ranges::none_of(facts_, repeats)) more.facts_.push_back(std::move(fact));
  return more;
}

// Shows that the conditions cannot all hold in the box, by cutting it until one fails in each part.
bool Facts::Refute(const std::vector<const Condition*>& conditions, Condition::Box& box, int depth, int& budget) const {
  std::vector<const Condition*> open;
  std::vector<std::string> wide;
  for (const Condition* condition : conditions) {
    const ir::Truth truth = condition->Within(box, sizes_);
    if (truth == ir::Truth::kNo) return true;
    if (truth == ir::Truth::kYes) continue;
    open.push_back(condition);
    for (const auto& [name, whole] : condition->symbols()) {
      if (box[name].lower < box[name].upper && std::ranges::count(wide, name) == 0) wide.push_back(name);
    }
  }
  if (wide.empty() || --budget < 0) return false;
  ir::Bounds& range = box[wide[depth % wide.size()]];
  const ir::Bounds whole = range;
  const int64_t cut = LastOfLowerPart(whole);
  const bool refuted = std::ranges::all_of(std::array{ir::Bounds{whole.lower, cut}, ir::Bounds{cut + 1, whole.upper}},
                                           [&](ir::Bounds part) {
                                             range = part;
                                             return Refute(open, box, depth + 1, budget);
                                           });
  range = whole;
  return refuted;
}

bool Facts::Prove(const Condition& condition) const {
  if (std::ranges::any_of(facts_, [&](const Condition& fact) { return ir::Provably(condition.Given(fact)); })) {
    return true;
  }
  const Condition opposite = !condition;
  std::vector<const Condition*> related = {&opposite};
  Condition::Box box = opposite.symbols();
  for (size_t known = 0; known != related.size();) {
    known = related.size();
    for (const Condition& fact : facts_) {
      const auto is_in_box = [&](const auto& symbol) { return box.contains(symbol.first); };
      if (std::ranges::count(related, &fact) > 0 || std::ranges::none_of(fact.symbols(), is_in_box)) continue;
      related.push_back(&fact);
      box.insert(fact.symbols().begin(), fact.symbols().end());
    }
  }
  for (const auto& [axis, range] : ranges_) {
    if (box.contains(axis)) box[axis] = range;
  }
  int budget = kMaxBoxes;
  return Refute(related, box, 0, budget);
}

bool Facts::Allow(const Sizes& sizes) const {
  return std::ranges::all_of(facts_,
                             [&](const Condition& fact) { return !fact.follows_sizes() || fact.At(sizes) == true; });
}

std::vector<Sizes> Facts::Find(const Condition& condition, size_t count, const Accepts& accepts) const {
  std::vector<Sizes> found;
  const auto consider = [&](const Sizes& sizes) {
    const auto is_in_range = [&](const auto& axis) {
      return axis.second >= ranges_.at(axis.first).lower && axis.second <= ranges_.at(axis.first).upper;
    };
    const auto is_alike = [&](const Sizes& other) {
      return KindOfChange(other, sizes_) == KindOfChange(sizes, sizes_);
    };
    if (found.size() < count && std::ranges::none_of(found, is_alike) && std::ranges::all_of(sizes, is_in_range) &&
        condition.At(sizes) == true && Allow(sizes) && accepts(sizes)) {
      found.push_back(sizes);
    }
  };
  if (!condition.follows_sizes() || count == 0) return found;
  const std::vector<int64_t> thresholds = condition.Thresholds();
  consider(sizes_);
  // One axis alone; with those that equal it, which the model may demand; and with any one other.
  for (const bool with_equals : {false, true}) {
    for (const std::string& axis : condition.axes()) {
      for (const int64_t size : Candidates(sizes_.at(axis), thresholds)) {
        Sizes sizes = sizes_;
        for (auto& [other, its_size] : sizes) {
          if (other == axis || (with_equals && its_size == sizes_.at(axis))) its_size = size;
        }
        consider(sizes);
      }
    }
  }
  for (const std::string& axis : condition.axes()) {
    for (const auto& [other, its_size] : sizes_) {
      for (const int64_t size : found.empty() && other != axis ? Candidates(sizes_.at(axis), thresholds) : ir::Ints()) {
        for (const int64_t beside :
             {size, its_size + size - sizes_.at(axis), 2 * its_size + 1, int64_t{1}, int64_t{0}}) {
          Sizes sizes = sizes_;
          sizes[axis] = size;
          sizes[other] = beside;
          consider(sizes);
        }
      }
    }
  }
  return found;
}

}  // namespace tsonnx::conditions
