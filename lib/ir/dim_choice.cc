// Min, Max and Broadcast. Each picks one of a set of operands, kept flat, sorted and free of those that cannot matter.

#include <algorithm>
#include <vector>

#include "lib/ir/dim.h"
#include "lib/ir/dim_algebra.h"
#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

using enum Atom::Kind;

// Whether choosing between the two always gives `a`.
bool Absorbs(Atom::Kind kind, const Dim& a, const Dim& b) {
  if (kind == kMin) return Provably(LessOrEqual(a, b));
  if (kind == kMax) return Provably(GreaterOrEqual(a, b));
  if (a == b || b == 1 || Provably(NotEqual(a, 1))) return true;
  // Then b is 1 whenever a is.
  return Provably(LessOrEqual(b, a)) && Provably(GreaterOrEqual(b, Min(a, 1)));
}

Bounds BoundsOfChoice(Atom::Kind kind, Bounds a, Bounds b) {
  return {.lower = kind == kMax ? std::max(a.lower, b.lower) : std::min(a.lower, b.lower),
          .upper = kind == kMin ? std::min(a.upper, b.upper) : std::max(a.upper, b.upper)};
}

std::vector<Dim> Operands(Atom::Kind kind, const Dim& dim) {
  const Atom* atom = AsAtom(dim, kind);
  if (atom == nullptr) return {dim};
  std::vector<Dim> operands = Operands(kind, atom->lhs);
  operands.push_back(atom->rhs);
  return operands;
}

Dim Choose(Atom::Kind kind, const Dim& a, const Dim& b) {
  if (Absorbs(kind, a, b)) return a;
  if (Absorbs(kind, b, a)) return b;
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();

  std::vector<Dim> operands = Operands(kind, a);
  for (const Dim& added : Operands(kind, b)) {
    if (std::ranges::any_of(operands, [&](const Dim& kept) { return Absorbs(kind, kept, added); })) continue;
    std::erase_if(operands, [&](const Dim& kept) { return Absorbs(kind, added, kept); });
    operands.push_back(added);
  }
  std::ranges::sort(operands, [](const Dim& x, const Dim& y) { return std::is_lt(Compare(x, y)); });

  Dim result = operands.front();
  for (size_t i = 1; i < operands.size(); ++i) {
    const Bounds bounds = BoundsOfChoice(kind, result.bounds(), operands[i].bounds());
    result = DimAlgebra::FromOperation(kind, result, operands[i], bounds);
  }
  return result;
}

}  // namespace

Dim Min(const Dim& a, const Dim& b) { return Choose(kMin, a, b); }
Dim Max(const Dim& a, const Dim& b) { return Choose(kMax, a, b); }

Dim Broadcast(const Dim& a, const Dim& b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (Provably(NotEqual(a, 1)) && Provably(NotEqual(b, 1))) {
    Require(Possibly(Equal(a, b)), "sizes ", a, " and ", b, " do not broadcast");
    return b.complexity() < a.complexity() ? b : a;
  }
  return Choose(kBroadcast, a, b);
}

}  // namespace tsonnx::ir
