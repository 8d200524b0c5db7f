// A Dim as a person reads it: as text, and at the example's sizes.

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/ir/bounds.h"
#include "lib/ir/dim.h"
#include "lib/ir/dim_algebra.h"

namespace tsonnx::ir {
namespace {

using enum Atom::Kind;

std::optional<int64_t> AtomAtExample(const Atom& atom) {
  if (atom.kind == kSymbol) return atom.symbol.example;
  const std::optional<int64_t> lhs = atom.lhs.AtExample();
  const std::optional<int64_t> rhs = atom.rhs.AtExample();
  if (!lhs || !rhs) return std::nullopt;
  if (atom.kind == kFloorDiv) return *rhs == 0 ? std::nullopt : std::optional(FloorQuotient(*lhs, *rhs));
  if (atom.kind == kBroadcast) return *lhs == 1 ? rhs : lhs;
  return atom.kind == kMin ? std::min(*lhs, *rhs) : std::max(*lhs, *rhs);
}

std::string Grouped(const Dim& dim) {
  const bool bare = dim.known() || dim.symbol() != nullptr;
  return bare ? dim.ToString() : absl::StrCat("(", dim, ")");
}

std::string AtomToString(const Atom& atom, bool alone) {
  if (atom.kind == kSymbol) return atom.symbol.name.empty() ? absl::StrCat("_", atom.symbol.id) : atom.symbol.name;
  if (atom.kind == kFloorDiv) {
    const std::string quotient = absl::StrCat(Grouped(atom.lhs), "//", Grouped(atom.rhs));
    return alone ? quotient : absl::StrCat("(", quotient, ")");
  }
  const std::string_view extreme = atom.kind == kMin ? "min" : "max";
  return absl::StrCat(atom.kind == kBroadcast ? "broadcast" : extreme, "(", atom.lhs, ", ", atom.rhs, ")");
}

void AppendTerm(std::string& text, const Term& term) {
  const bool negative = term.coefficient < 0;
  const bool leading_minus = negative && text.empty();
  const auto bits = static_cast<uint64_t>(term.coefficient);
  const uint64_t magnitude = negative ? 0 - bits : bits;
  if (!text.empty()) text += negative ? " - " : " + ";
  if (leading_minus) text += '-';

  std::vector<std::string> parts;
  if (magnitude != 1 || term.factors.empty()) parts.push_back(absl::StrCat(magnitude));
  const bool alone = parts.empty() && term.factors.size() == 1 && !leading_minus;
  for (const AtomPtr& factor : term.factors) parts.push_back(AtomToString(*factor, alone));
  text += absl::StrJoin(parts, "*");
}

}  // namespace

std::optional<int64_t> Dim::AtExample() const {
  if (is_unknown()) return std::nullopt;
  int64_t sum = constant_;
  for (const Term& term : terms()) {
    int64_t product = term.coefficient;
    for (const AtomPtr& factor : term.factors) {
      const std::optional<int64_t> value = AtomAtExample(*factor);
      if (!value) return std::nullopt;
      product = WrappingMul(product, *value);
    }
    sum = WrappingAdd(sum, product);
  }
  return sum;
}

std::string Dim::ToString() const {
  if (is_unknown()) return "?";
  std::string text;
  for (const Term& term : terms()) AppendTerm(text, term);
  if (constant_ != 0 || text.empty()) AppendTerm(text, {.coefficient = constant_});
  return text;
}

}  // namespace tsonnx::ir
