#include "lib/conditions/condition.h"

#include <algorithm>
#include <cstdlib>

#include "lib/conditions/values_at.h"

namespace tsonnx::conditions {
namespace {

using ir::Dim;
using ir::Truth;
using lowering::Sizes;

constexpr int kDepthOfComparison = 6;

Truth TruthOf(std::optional<bool> known) {
  if (!known) return Truth::kUnknown;
  return *known ? Truth::kYes : Truth::kNo;
}

std::optional<Dim> AsDim(const ir::Value& value) {
  if (value.type.dtype != ir::DType::kInt64 || !value.type.shape || !value.type.shape->empty()) return std::nullopt;
  if (value.constant) return value.constant->IntAt(0);
  return value.contents ? std::optional(value.contents->front()) : std::nullopt;
}

// Whether the two are computed in the same way, within so many nodes, from the same values.
bool ComputedAlike(const ir::Value* a, const ir::Value* b, int depth) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  const ir::Node* x = a->producer;
  const ir::Node* y = b->producer;
  if (depth == 0 || x == nullptr || y == nullptr || x->op != y->op || x->outputs.size() != 1 || ir::IsRandom(*x) ||
      !x->subgraphs.empty() || a->type.dtype != b->type.dtype) {
    return false;
  }
  const auto same_number = [&](const ir::Attribute& p, const ir::Attribute& q) {
    const auto equal = [&]<typename T>(const T* value) { return value != nullptr && *value == y->Get(q.name, T{}); };
    return p.name == q.name && (equal(std::get_if<int64_t>(&p.payload)) || equal(std::get_if<ir::Ints>(&p.payload)));
  };
  return std::ranges::equal(x->attributes, y->attributes, same_number) &&
         std::ranges::equal(x->inputs, y->inputs, [&](auto* p, auto* q) { return ComputedAlike(p, q, depth - 1); });
}

// The axes that it is computed from, if they are all that it depends on.
template <typename Computed>
std::optional<std::set<std::string>> AxesBehind(const Computed& computed, const Sizes& sizes) {
  try {
    ValuesAt values(sizes);
    values.Of(computed);
    return values.axes_read();
  } catch (const ir::Refusal&) {
    return std::nullopt;
  }
}

}  // namespace

Condition Condition::About(Kind kind, const Dim& dim, const Sizes& sizes) {
  Condition condition;
  condition.kind_ = kind;
  condition.dim_ = dim;
  const auto axes = AxesBehind(dim, sizes);
  condition.follows_sizes_ = axes.has_value();
  condition.axes_ = axes.value_or(std::set<std::string>());
  for (const std::string& axis : condition.axes_) condition.symbols_[axis] = ir::kSizeBounds;
  Substituted(dim, [&](const ir::Symbol& symbol) {
    condition.symbols_[Dim(symbol).ToString()] = symbol.bounds;
    return Dim(symbol);
  });
  return condition;
}

Condition Condition::Joining(Kind kind, std::vector<Condition> parts) {
  Condition condition;
  condition.kind_ = kind;
  condition.follows_sizes_ = std::ranges::all_of(parts, &Condition::follows_sizes_);
  for (const Condition& part : parts) {
    condition.axes_.insert(part.axes_.begin(), part.axes_.end());
    condition.symbols_.insert(part.symbols_.begin(), part.symbols_.end());
  }
  condition.parts_ = std::move(parts);
  return condition;
}

Condition Condition::IsZero(const Dim& dim, const Sizes& sizes) { return About(Kind::kZero, dim, sizes); }

Condition Condition::Of(const ir::Value& value, const Sizes& sizes) {
  const ir::Node* node = value.producer;
  const std::string_view op = node != nullptr ? node->op : std::string_view();
  if (op == "Not") return !Of(*node->input(0), sizes);
  if (op == "And" || op == "Or") {
    return Joining(op == "And" ? Kind::kAnd : Kind::kOr, {Of(*node->input(0), sizes), Of(*node->input(1), sizes)});
  }
  if (op == "Equal" || op == "Less" || op == "LessOrEqual") {
    if (const auto a = AsDim(*node->input(0)), b = AsDim(*node->input(1)); a && b) {
      return About(op == "Equal" ? Kind::kZero : Kind::kNegative, *a - *b - (op == "LessOrEqual" ? 1 : 0), sizes);
    }
  }
  Condition condition;
  condition.value_ = &value;
  if (const auto axes = AxesBehind(value, sizes)) {
    condition.follows_sizes_ = true;
    condition.axes_ = *axes;
    for (const std::string& axis : *axes) condition.symbols_[axis] = ir::kSizeBounds;
  }
  return condition;
}

Condition Condition::operator!() const { return kind_ == Kind::kNot ? parts_.front() : Joining(Kind::kNot, {*this}); }

// The truth of the whole, from that of each comparison and opaque value in it.
template <typename Leaf>
Truth Condition::Combine(const Leaf& leaf) const {
  if (kind_ == Kind::kNot) return !parts_.front().Combine(leaf);
  if (parts_.empty()) return leaf(*this);
  const Truth decisive = kind_ == Kind::kAnd ? Truth::kNo : Truth::kYes;
  const Truth first = parts_.front().Combine(leaf);
  if (first == decisive) return decisive;
  const Truth second = parts_.back().Combine(leaf);
  return second == decisive || second == first ? second : Truth::kUnknown;
}

std::optional<bool> Condition::At(const Sizes& sizes) const {
  ValuesAt values(sizes);
  const Truth truth = Combine([&](const Condition& leaf) {
    if (!leaf.follows_sizes_) return Truth::kUnknown;
    try {
      if (leaf.kind_ == Kind::kOpaque) return TruthOf(values.Of(*leaf.value_).IntAt(0) != 0);
      return TruthOf(leaf.kind_ == Kind::kZero ? values.Of(leaf.dim_) == 0 : values.Of(leaf.dim_) < 0);
    } catch (const ir::Refusal&) {
      return Truth::kUnknown;
    }
  });
  return truth == Truth::kUnknown ? std::nullopt : std::optional(truth == Truth::kYes);
}

Truth Condition::Within(const Box& box, const Sizes& other_sizes) const {
  return Combine([&](const Condition& leaf) {
    const auto is_point = [&](const std::string& axis) { return box.at(axis).lower == box.at(axis).upper; };
    if (leaf.follows_sizes_ && std::ranges::all_of(leaf.axes_, is_point)) {
      Sizes sizes = other_sizes;
      for (const std::string& axis : leaf.axes_) sizes[axis] = box.at(axis).lower;
      return TruthOf(leaf.At(sizes));
    }
    if (leaf.kind_ == Kind::kOpaque) return Truth::kUnknown;
    try {
      const Dim narrowed = Substituted(leaf.dim_, [&](ir::Symbol symbol) {
        symbol.bounds = box.at(Dim(symbol).ToString());
        return symbol.bounds.lower == symbol.bounds.upper ? Dim(symbol.bounds.lower) : Dim(symbol);
      });
      return leaf.kind_ == Kind::kZero ? ir::Equal(narrowed, 0) : ir::Less(narrowed, 0);
    } catch (const ir::Refusal&) {
      return Truth::kUnknown;
    }
  });
}

// This is a leaf, and the fact holds or fails.
Truth Condition::GivenLeaf(const Condition& fact, bool holds) const {
  if (fact.kind_ == Kind::kNot) return GivenLeaf(fact.parts_.front(), !holds);
  if (!fact.parts_.empty()) {
    if (holds != (fact.kind_ == Kind::kAnd)) return Truth::kUnknown;
    const Truth first = GivenLeaf(fact.parts_.front(), holds);
    return first != Truth::kUnknown ? first : GivenLeaf(fact.parts_.back(), holds);
  }
  if (kind_ == Kind::kOpaque || fact.kind_ == Kind::kOpaque) {
    const bool same = value_ != nullptr && ComputedAlike(value_, fact.value_, kDepthOfComparison);
    return same ? TruthOf(holds) : Truth::kUnknown;
  }
  for (const int64_t sign : {1, -1}) {
    const std::optional<int64_t> shift = (dim_ - sign * fact.dim_).known();
    if (!shift) continue;
    if (fact.kind_ == Kind::kZero && !holds) return kind_ == Kind::kZero && *shift == 0 ? Truth::kNo : Truth::kUnknown;
    const ir::Bounds range = holds ? ir::Bounds{.upper = -1} : ir::kNonNegative;
    const Dim own = *shift + sign * (fact.kind_ == Kind::kZero ? Dim(0) : Dim(ir::Symbol{.id = 1, .bounds = range}));
    return kind_ == Kind::kZero ? ir::Equal(own, 0) : ir::Less(own, 0);
  }
  return Truth::kUnknown;
}

Truth Condition::Given(const Condition& fact) const {
  return Combine([&](const Condition& leaf) { return leaf.GivenLeaf(fact, /*holds=*/true); });
}

std::vector<int64_t> Condition::Thresholds() const {
  std::vector<int64_t> thresholds;
  for (const ir::Term& term : dim_.terms()) thresholds.push_back(std::abs(dim_.constant_term() / term.coefficient));
  for (const Condition& part : parts_) std::ranges::copy(part.Thresholds(), std::back_inserter(thresholds));
  return thresholds;
}

}  // namespace tsonnx::conditions
