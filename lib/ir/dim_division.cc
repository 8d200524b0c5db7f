// Floor division of Dims, and what is built on it.

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "lib/ir/bounds.h"
#include "lib/ir/dim.h"
#include "lib/ir/dim_algebra.h"
#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

Dim OpaqueQuotient(const Dim& a, const Dim& b) {
  return DimAlgebra::FromOperation(Atom::Kind::kFloorDiv, a, b, BoundsOfQuotient(a.bounds(), b.bounds()));
}

// Without factors for a constant.
Term LeadingTerm(const Dim& dim) {
  return dim.known() ? Term{.coefficient = dim.constant_term()} : dim.terms().front();
}

Dim FromTerm(Term term) {
  return term.factors.empty() ? Dim(term.coefficient) : DimAlgebra::FromTerms(0, {std::move(term)});
}

// Divides the coefficients, which `divisor` must divide, and the constant, rounding down.
Dim DivideThrough(const Dim& dim, int64_t divisor) {
  std::vector<Term> terms = dim.terms();
  for (Term& term : terms) term.coefficient /= divisor;
  return DimAlgebra::FromTerms(FloorQuotient(dim.constant_term(), divisor), std::move(terms));
}

int64_t Content(const Dim& dim) { return std::gcd(CoefficientGcd(dim), dim.constant_term()); }

// The largest single term that divides both.
Dim CommonFactor(const Dim& a, const Dim& b) {
  Term common{.coefficient = std::gcd(Content(a), Content(b))};
  if (a.constant_term() != 0 || b.constant_term() != 0) return common.coefficient;
  common.factors = b.terms().front().factors;
  for (const Dim* dim : {&a, &b}) {
    for (const Term& term : dim->terms()) {
      std::vector<AtomPtr> shared;
      std::ranges::set_intersection(common.factors, term.factors, std::back_inserter(shared), Precedes);
      common.factors = std::move(shared);
    }
  }
  return FromTerm(std::move(common));
}

// `divisor` divides no coefficient of `a`, whose constant is in [0, divisor).
Dim DivideRemainder(const Dim& a, int64_t divisor) {
  if (a.known()) return 0;
  if (a.terms().front().coefficient < 0) return -FloorDiv(divisor - 1 - a, divisor);
  if (const int64_t common = std::gcd(CoefficientGcd(a), divisor); common > 1) {
    return FloorDiv(DivideThrough(a, common), divisor / common);
  }
  // (x // c + k) // d is (x + k*c) // (c*d), which keeps a chain of strides one atom.
  const Dim variable = a - a.constant_term();
  const Atom* inner = AsAtom(variable, Atom::Kind::kFloorDiv);
  if (inner != nullptr && inner->rhs.known() > 0 && SafeToMultiply(inner->rhs) && SafeToMultiply(inner->lhs)) {
    return FloorDiv(inner->lhs + inner->rhs * a.constant_term(), inner->rhs * divisor);
  }
  // Division keeps the order, so it may go inside a maximum, where that lets one side win: (max(2n - 1, 0) + 1) // 2.
  if (const Atom* larger = AsAtom(variable, Atom::Kind::kMax);
      larger != nullptr && larger->rhs.known() != larger->lhs.known() && SafeToMultiply(larger->lhs) &&
      SafeToMultiply(larger->rhs)) {
    Dim one = FloorDiv(larger->lhs + a.constant_term(), divisor);
    Dim other = FloorDiv(larger->rhs + a.constant_term(), divisor);
    if (Provably(GreaterOrEqual(one, other))) return one;
    if (Provably(GreaterOrEqual(other, one))) return other;
  }
  return OpaqueQuotient(a, divisor);
}

Dim DivideByConstant(const Dim& a, int64_t divisor) {
  if (divisor < 0) return FloorDiv(-a, -divisor);
  if (CoefficientGcd(a) % divisor == 0) return DivideThrough(a, divisor);
  if (!SafeToMultiply(a) || !SafeToMultiply(divisor)) return OpaqueQuotient(a, divisor);
  std::vector<Term> multiples;
  std::ranges::copy_if(a.terms(), std::back_inserter(multiples),
                       [&](const Term& term) { return term.coefficient % divisor == 0; });
  const Dim whole = DimAlgebra::FromTerms(FloorQuotient(a.constant_term(), divisor) * divisor, std::move(multiples));
  return DivideThrough(whole, divisor) + DivideRemainder(a - whole, divisor);
}

Dim DivideByExpression(const Dim& a, const Dim& b) {
  const int64_t content = Content(b);
  if (const auto quotient = ExactQuotient(a, DivideThrough(b, content))) return FloorDiv(*quotient, content);
  if (const Dim common = CommonFactor(a, b); common != 1) {
    const std::optional<Dim> dividend = ExactQuotient(a, common);
    const std::optional<Dim> divisor = ExactQuotient(b, common);
    if (dividend && divisor) return FloorDiv(*dividend, *divisor);
  }
  if (a.bounds().lower >= 0 && Provably(Less(a, b))) return 0;
  return OpaqueQuotient(a, b);
}

}  // namespace

std::optional<Dim> ExactQuotient(const Dim& a, const Dim& b) {
  if (!SafeToAdd(b) || b == 0) return std::nullopt;
  const Term divisor = LeadingTerm(b);
  Dim quotient;
  for (Dim rest = a; rest != 0;) {
    if (!SafeToAdd(rest)) return std::nullopt;
    const Term leading = LeadingTerm(rest);
    const bool divisible = leading.coefficient % divisor.coefficient == 0 &&
                           std::ranges::includes(leading.factors, divisor.factors, Precedes);
    if (!divisible) return std::nullopt;
    Term ratio{.coefficient = leading.coefficient / divisor.coefficient};
    std::ranges::set_difference(leading.factors, divisor.factors, std::back_inserter(ratio.factors), Precedes);
    const Dim step = FromTerm(std::move(ratio));
    const Dim multiple = step * b;
    if (!SafeToAdd(multiple)) return std::nullopt;
    quotient += step;
    rest -= multiple;
  }
  return quotient;
}

Dim FloorDiv(const Dim& a, const Dim& b) {
  Require(b != 0, "integer division by zero");
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (a.known() && b.known()) return FloorQuotient(a.constant_term(), b.constant_term());
  if (b == 1) return a;
  const Bounds bounds = BoundsOfQuotient(a.bounds(), b.bounds());
  if (bounds.lower == bounds.upper) return bounds.lower;
  if (!SafeToAdd(a) || !SafeToAdd(b)) return OpaqueQuotient(a, b);
  return DimAlgebra::WithBounds(b.known() ? DivideByConstant(a, b.constant_term()) : DivideByExpression(a, b), bounds);
}

Dim CeilDiv(const Dim& a, const Dim& b) { return -FloorDiv(-a, b); }

Dim Mod(const Dim& a, const Dim& b) {
  return DimAlgebra::WithBounds(a - b * FloorDiv(a, b), BoundsOfRemainder(a.bounds(), b.bounds()));
}

}  // namespace tsonnx::ir
