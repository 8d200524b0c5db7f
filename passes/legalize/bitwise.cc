// x & 255  =>  x % 256
// a | b  =>  a sum over table[digit of a, digit of b]
//
// Bitwise operators as arithmetic, for the opsets that do not have them.

#include <bit>
#include <functional>

#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

using enum DType;

constexpr int64_t kBase = 16;

// Keeping the low bits is a remainder.
Replacement MaskAsRemainder(const Site& site) {
  for (const size_t side : {0, 1}) {
    const std::optional<ir::TensorData>& mask = site.input(side).value->constant;
    if (!mask || !mask->shape().empty()) continue;
    const double modulus = mask->DoubleAt(0) + 1;
    const bool low_bits = mask->IntAt(0) >= 0 && std::has_single_bit(static_cast<uint64_t>(mask->IntAt(0)) + 1);
    const Expr x = site.input(1 - side);
    if (low_bits && modulus < ir::Highest(x.dtype())) return With(Op("Mod", {x, x.Like(modulus)}));
  }
  return std::nullopt;
}

// The hexadecimal digits of the two's complement, on a new last axis.
Expr Digits(Expr x, Expr places) {
  const Expr column = Op("Unsqueeze", {Cast(x, kInt64), x.IntList({-1})});
  return Op("Mod", {(column - Op("Mod", {column, places})) / places, places.Like(kBase)});
}

// Looks up each pair of digits in a table.
Replacement DigitByDigit(const Site& site, const std::function<int64_t(int64_t, int64_t)>& combine) {
  const Expr a = site.input(0);
  Ints table;
  for (int64_t pair = 0; pair < kBase * kBase; ++pair) table.push_back(combine(pair / kBase, pair % kBase));
  const Expr places = Powers(a, kBase, 2 * ir::ByteSize(a.dtype()));
  const Expr digits = Op("Gather", {a.IntList(table), Digits(a, places) * kBase + Digits(site.input(1), places)});

  // The first digit carries the sign. Taking it so keeps the sum in range.
  Ints negative_from(2 * static_cast<size_t>(ir::ByteSize(a.dtype())), kBase);
  if (!ir::IsUnsigned(a.dtype()) || a.dtype() == kUInt64) negative_from.back() = kBase / 2;
  const Expr terms = Where(digits < a.IntList(negative_from), digits, digits - kBase) * places;
  return With(Cast(SumLastAxis(terms), a.dtype()));
}

}  // namespace

Replacement BitwiseAsArithmetic(const Site& site) {
  if (site.node.op == "BitwiseNot") return With(-1 - site.input(0));
  if (site.node.op == "BitwiseOr") return DigitByDigit(site, std::bit_or());
  if (site.node.op == "BitwiseXor") return DigitByDigit(site, std::bit_xor());
  const Replacement remainder = MaskAsRemainder(site);
  return remainder ? remainder : DigitByDigit(site, std::bit_and());
}

}  // namespace tsonnx::passes
