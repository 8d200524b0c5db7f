#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/ir/dim.h"

// What the files that implement Dim share.
//
// A Dim stands for a mathematical integer: the exported program is taken not to overflow. The canonical form may
// overflow where the program does not, since it multiplies constants out. It then wraps, which keeps its value in
// int64 arithmetic, and its weight saturates, which keeps every further simplification away from it.

namespace tsonnx::ir {

using AtomPtr = std::shared_ptr<const Atom>;

struct Dim::Sum {
  std::vector<Term> terms;  // highest degree first; empty for Unknown

  // Of the whole Dim, with its constant.
  Bounds bounds;
  int64_t weight = INT64_MAX;
  int64_t newest_symbol = 0;
  int64_t complexity = 0;
  size_t hash = 0;
};

class DimAlgebra {
 public:
  // From terms in any order. `bounds` is what the caller knows beyond what they show.
  static Dim FromTerms(int64_t constant, std::vector<Term> terms, Bounds bounds = {}, bool wrapped = false);
  static Dim FromOperation(Atom::Kind kind, Dim lhs, Dim rhs, Bounds bounds);
  static Dim WithBounds(const Dim& dim, Bounds bounds);

  // The sum of the magnitudes of the constant and the coefficients.
  static int64_t Weight(const Dim& dim);
};

// Such Dims can be added, and such Dims multiplied, a few at a time without wrapping.
inline bool SafeToAdd(const Dim& dim) { return DimAlgebra::Weight(dim) <= int64_t{1} << 60; }
inline bool SafeToMultiply(const Dim& dim) { return DimAlgebra::Weight(dim) <= int64_t{1} << 30; }

// The canonical order.
std::strong_ordering Compare(const Atom& a, const Atom& b);
std::strong_ordering Compare(const Dim& a, const Dim& b);
inline bool Precedes(const AtomPtr& a, const AtomPtr& b) { return std::is_lt(Compare(*a, *b)); }

const Atom* AsAtom(const Dim& dim, Atom::Kind kind);  // if it is exactly one atom of that kind
int64_t CoefficientGcd(const Dim& dim);               // of the terms alone; `dim` is safe to add

// The polynomial q for which a = q * b, if there is one.
std::optional<Dim> ExactQuotient(const Dim& a, const Dim& b);

}  // namespace tsonnx::ir
