// Comparisons of Dims. Each comes down to proving that a difference is not negative.

#include <algorithm>
#include <optional>
#include <utility>

#include "lib/ir/dim.h"
#include "lib/ir/dim_algebra.h"

namespace tsonnx::ir {
namespace {

using enum Atom::Kind;

// An expression as slope * atom + rest.
struct Linear {
  const Atom* atom;
  Dim slope;
  Dim rest;

  bool rises() const { return slope.bounds().lower >= 0; }
  bool falls() const { return slope.bounds().upper <= 0; }
  Dim At(const Dim& value) const { return slope * value + rest; }

  // Whether the atom takes whichever of its operands makes the expression larger.
  bool takes_larger() const { return (atom->kind == kMax && rises()) || (atom->kind == kMin && falls()); }
};

Linear Isolate(const Dim& dim, const Atom& atom) {
  int64_t slope_constant = 0;
  std::vector<Term> slope;
  std::vector<Term> rest;
  for (Term term : dim.terms()) {
    const auto found =
        std::ranges::find_if(term.factors, [&](const AtomPtr& factor) { return std::is_eq(Compare(*factor, atom)); });
    if (found == term.factors.end()) {
      rest.push_back(std::move(term));
    } else if (term.factors.size() == 1) {
      slope_constant = term.coefficient;
    } else {
      term.factors.erase(found);
      slope.push_back(std::move(term));
    }
  }
  return {.atom = &atom,
          .slope = DimAlgebra::FromTerms(slope_constant, std::move(slope)),
          .rest = DimAlgebra::FromTerms(dim.constant_term(), std::move(rest))};
}

// Splitting into cases loses nothing, so it comes first. After that the outermost atom goes, to expose the others.
const Atom& NextToEliminate(const Dim& dim) {
  const Atom* best = dim.terms().front().factors.front().get();
  std::pair<bool, int64_t> best_priority;
  for (const Term& term : dim.terms()) {
    for (const AtomPtr& atom : term.factors) {
      const bool splits = atom->kind == kBroadcast || atom->kind == (term.coefficient > 0 ? kMin : kMax);
      const std::pair priority(splits, std::max(atom->lhs.complexity(), atom->rhs.complexity()));
      if (priority <= best_priority) continue;
      best = atom.get();
      best_priority = priority;
    }
  }
  return *best;
}

// Replaces one atom after another with what bounds it, until intervals settle the matter or patience runs out.
class Prover {
 public:
  bool NonNegative(const Dim& dim) {
    if (dim.bounds().lower >= 0) return true;
    if (dim.bounds().upper < 0 || dim.complexity() <= 1 || !SafeToMultiply(dim) || --steps_left_ < 0) return false;
    const Linear linear = Isolate(dim, NextToEliminate(dim));
    if (!SafeToMultiply(linear.atom->lhs) || !SafeToMultiply(linear.atom->rhs)) return false;
    switch (linear.atom->kind) {
      case kSymbol:
        return ThroughBounds(linear);
      case kFloorDiv:
        return ThroughQuotient(linear) || ThroughBounds(linear);
      default:
        return ThroughChoice(linear);
    }
  }

 private:
  bool ThroughBounds(const Linear& linear) {
    if (!linear.rises() && !linear.falls()) return false;
    const Dim worst = linear.rises() ? linear.atom->bounds.lower : linear.atom->bounds.upper;
    return SafeToMultiply(worst) && NonNegative(linear.At(worst));
  }

  bool ThroughChoice(const Linear& linear) {
    const bool first = NonNegative(linear.At(linear.atom->lhs));
    if (first == linear.takes_larger()) return first;
    return NonNegative(linear.At(linear.atom->rhs));
  }

  // For a positive b, b * (a // b) lies in [a - b + 1, a].
  bool ThroughQuotient(const Linear& linear) {
    const Dim& a = linear.atom->lhs;
    const Dim& b = linear.atom->rhs;
    if (b.bounds().lower < 0) return false;
    const std::optional<Dim> multiple = ExactQuotient(linear.slope, b);
    const Linear scaled = multiple && SafeToMultiply(*multiple)
                              ? Linear{.slope = *multiple, .rest = linear.rest}
                              : Linear{.slope = linear.slope, .rest = b * linear.rest + b - 1};
    if (!scaled.rises() && !scaled.falls()) return false;
    return NonNegative(scaled.At(scaled.rises() ? a - b + 1 : a));
  }

  int steps_left_ = 24;
};

bool ProvablyNonNegative(const Dim& dim) { return Prover().NonNegative(dim); }

}  // namespace

Truth Less(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return Truth::kUnknown;
  if (a.bounds().upper < b.bounds().lower) return Truth::kYes;
  if (a.bounds().lower >= b.bounds().upper || a == b) return Truth::kNo;
  if (!SafeToAdd(a) || !SafeToAdd(b) || (a.symbol() != nullptr && b.known())) return Truth::kUnknown;
  const Dim difference = a - b;
  if (ProvablyNonNegative(difference)) return Truth::kNo;
  return ProvablyNonNegative(-1 - difference) ? Truth::kYes : Truth::kUnknown;
}

Truth Equal(const Dim& a, const Dim& b) {
  if (a == b) return Truth::kYes;
  if (a.bounds().upper < b.bounds().lower || b.bounds().upper < a.bounds().lower) return Truth::kNo;
  if (!SafeToAdd(a) || !SafeToAdd(b)) return Truth::kUnknown;
  const Dim difference = a - b;
  if (difference.known() || difference.constant_term() % CoefficientGcd(difference) != 0) return Truth::kNo;
  const bool at_least = ProvablyNonNegative(difference);
  const bool at_most = ProvablyNonNegative(-difference);
  if (at_least == at_most) return at_least ? Truth::kYes : Truth::kUnknown;
  return ProvablyNonNegative((at_least ? difference : -difference) - 1) ? Truth::kNo : Truth::kUnknown;
}

}  // namespace tsonnx::ir
