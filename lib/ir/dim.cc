// The canonical form, and the ring operations on it.

#include "lib/ir/dim.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "lib/ir/bounds.h"
#include "lib/ir/dim_algebra.h"

namespace tsonnx::ir {
namespace {

size_t Mix(size_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29U);
}

// Graded lexicographic order, which multiplication preserves: long division relies on that.
std::strong_ordering CompareFactors(const Term& a, const Term& b) {
  if (const auto order = b.factors.size() <=> a.factors.size(); std::is_neq(order)) return order;
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto order = Compare(*a.factors[i], *b.factors[i]); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

std::vector<Term> CollectLikeTerms(std::vector<Term> terms) {
  if (terms.size() > 1) {
    std::ranges::sort(terms, [](const Term& a, const Term& b) { return std::is_lt(CompareFactors(a, b)); });
    for (size_t i = 1; i < terms.size(); ++i) {
      if (std::is_neq(CompareFactors(terms[i - 1], terms[i]))) continue;
      terms[i].coefficient = WrappingAdd(terms[i].coefficient, std::exchange(terms[i - 1].coefficient, 0));
    }
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  return terms;
}

int64_t NewestSymbol(const Atom& atom) {
  return std::max({atom.symbol.id, atom.lhs.newest_symbol(), atom.rhs.newest_symbol()});
}

int64_t Complexity(const Atom& atom) {
  return SaturatingAdd(1, SaturatingAdd(atom.lhs.complexity(), atom.rhs.complexity()));
}

Dim FromAtom(Atom atom) {
  atom.hash = Mix(Mix(Mix(static_cast<size_t>(atom.kind), atom.symbol.id), atom.lhs.Hash()), atom.rhs.Hash());
  std::vector<Term> terms(1);
  terms.front().factors.push_back(std::make_shared<const Atom>(std::move(atom)));
  return DimAlgebra::FromTerms(0, std::move(terms));
}

void AppendScaled(std::vector<Term>& terms, const Dim& dim, int64_t scale) {
  if (scale == 0) return;
  for (const Term& term : dim.terms()) {
    terms.push_back({.coefficient = WrappingMul(term.coefficient, scale), .factors = term.factors});
  }
}

// a + sign * b
Dim AddSigned(const Dim& a, const Dim& b, int64_t sign) {
  const int64_t constant = WrappingAdd(a.constant_term(), WrappingMul(sign, b.constant_term()));
  if (a.known() && b.known()) return constant;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (b.known() == 0) return a;
  if (sign < 0 && a == b) return 0;
  std::vector<Term> terms = a.terms();
  AppendScaled(terms, b, sign);
  const Bounds bounds = BoundsOfSum(a.bounds(), BoundsOfProduct(b.bounds(), {.lower = sign, .upper = sign}));
  const bool wrapped = SaturatingAdd(DimAlgebra::Weight(a), DimAlgebra::Weight(b)) == INT64_MAX;
  return DimAlgebra::FromTerms(constant, std::move(terms), bounds, wrapped);
}

}  // namespace

Dim DimAlgebra::FromTerms(int64_t constant, std::vector<Term> terms, Bounds bounds, bool wrapped) {
  Dim dim = constant;
  Dim::Sum sum{.terms = CollectLikeTerms(std::move(terms)),
               .bounds = dim.bounds(),
               .weight = SaturatingAbs(constant),
               .hash = dim.Hash()};
  if (sum.terms.empty()) return dim;
  for (const Term& term : sum.terms) {
    Bounds product{.lower = term.coefficient, .upper = term.coefficient};
    sum.weight = SaturatingAdd(sum.weight, SaturatingAbs(term.coefficient));
    sum.hash = Mix(sum.hash, term.coefficient);
    for (const AtomPtr& factor : term.factors) {
      product = BoundsOfProduct(product, factor->bounds);
      sum.newest_symbol = std::max(sum.newest_symbol, NewestSymbol(*factor));
      sum.complexity = SaturatingAdd(sum.complexity, Complexity(*factor));
      sum.hash = Mix(sum.hash, factor->hash);
    }
    sum.bounds = BoundsOfSum(sum.bounds, product);
  }
  sum.bounds = wrapped ? bounds : Intersect(sum.bounds, bounds);
  if (wrapped) sum.weight = INT64_MAX;
  dim.sum_ = std::make_shared<const Dim::Sum>(std::move(sum));
  return dim;
}

Dim DimAlgebra::FromOperation(Atom::Kind kind, Dim lhs, Dim rhs, Bounds bounds) {
  if (bounds.lower == bounds.upper) return bounds.lower;
  return FromAtom({.kind = kind, .lhs = std::move(lhs), .rhs = std::move(rhs), .bounds = bounds});
}

Dim DimAlgebra::WithBounds(const Dim& dim, Bounds bounds) {
  if (dim.terms().empty()) return dim;
  return FromTerms(dim.constant_, dim.terms(), Intersect(dim.bounds(), bounds), Weight(dim) == INT64_MAX);
}

int64_t DimAlgebra::Weight(const Dim& dim) { return dim.sum_ ? dim.sum_->weight : SaturatingAbs(dim.constant_); }

std::strong_ordering Compare(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == Atom::Kind::kSymbol) return a.symbol.id <=> b.symbol.id;
  const auto order = Compare(a.lhs, b.lhs);
  return std::is_neq(order) ? order : Compare(a.rhs, b.rhs);
}

std::strong_ordering Compare(const Dim& a, const Dim& b) {
  const std::vector<Term>& left = a.terms();
  const std::vector<Term>& right = b.terms();
  if (left.size() != right.size()) return right.size() <=> left.size();
  for (size_t i = 0; &left != &right && i < left.size(); ++i) {
    if (const auto order = CompareFactors(left[i], right[i]); std::is_neq(order)) return order;
    if (left[i].coefficient != right[i].coefficient) return left[i].coefficient <=> right[i].coefficient;
  }
  return a.constant_term() <=> b.constant_term();
}

const Atom* AsAtom(const Dim& dim, Atom::Kind kind) {
  if (dim.constant_term() != 0 || dim.terms().size() != 1) return nullptr;
  const Term& term = dim.terms().front();
  const bool bare = term.coefficient == 1 && term.factors.size() == 1 && term.factors.front()->kind == kind;
  return bare ? term.factors.front().get() : nullptr;
}

int64_t CoefficientGcd(const Dim& dim) {
  int64_t divisor = 0;
  for (const Term& term : dim.terms()) divisor = std::gcd(divisor, term.coefficient);
  return divisor;
}

Dim::Dim(Symbol symbol) {
  const Bounds bounds = symbol.bounds;
  *this = FromAtom({.symbol = std::move(symbol), .bounds = bounds});
}

Dim Dim::Unknown() {
  static const auto kNoTerms = std::make_shared<const Sum>();
  Dim dim;
  dim.sum_ = kNoTerms;
  return dim;
}

bool Dim::is_unknown() const { return sum_ && sum_->terms.empty(); }
std::optional<int64_t> Dim::known() const { return sum_ ? std::nullopt : std::optional(constant_); }

const Symbol* Dim::symbol() const {
  const Atom* atom = AsAtom(*this, Atom::Kind::kSymbol);
  return atom != nullptr ? &atom->symbol : nullptr;
}

const std::vector<Term>& Dim::terms() const {
  static const std::vector<Term> kNoTerms;
  return sum_ ? sum_->terms : kNoTerms;
}

Bounds Dim::bounds() const { return sum_ ? sum_->bounds : Bounds{.lower = constant_, .upper = constant_}; }
int64_t Dim::newest_symbol() const { return sum_ ? sum_->newest_symbol : 0; }
int64_t Dim::complexity() const { return sum_ ? sum_->complexity : 0; }
size_t Dim::Hash() const { return sum_ ? sum_->hash : Mix(1, constant_); }

bool operator==(const Dim& a, const Dim& b) {
  if (a.constant_ != b.constant_ || a.is_unknown() || b.is_unknown()) return false;
  return a.sum_ == b.sum_ || (a.Hash() == b.Hash() && std::is_eq(Compare(a, b)));
}

Dim operator+(const Dim& a, const Dim& b) { return a.known() == 0 ? b : AddSigned(a, b, 1); }
Dim operator-(const Dim& a, const Dim& b) { return AddSigned(a, b, -1); }
Dim operator-(const Dim& a) { return AddSigned(0, a, -1); }

Dim operator*(const Dim& a, const Dim& b) {
  const int64_t constant = WrappingMul(a.constant_term(), b.constant_term());
  if (a.known() && b.known()) return constant;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  if (a.known() == 1) return b;
  if (b.known() == 1) return a;
  std::vector<Term> terms;
  AppendScaled(terms, a, b.constant_term());
  AppendScaled(terms, b, a.constant_term());
  for (const Term& left : a.terms()) {
    for (const Term& right : b.terms()) {
      Term& term = terms.emplace_back(WrappingMul(left.coefficient, right.coefficient));
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), Precedes);
    }
  }
  const bool wrapped = SaturatingMul(DimAlgebra::Weight(a), DimAlgebra::Weight(b)) == INT64_MAX;
  return DimAlgebra::FromTerms(constant, std::move(terms), BoundsOfProduct(a.bounds(), b.bounds()), wrapped);
}

}  // namespace tsonnx::ir
