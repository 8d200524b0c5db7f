#include "lib/ir/bounds.h"

#include <algorithm>

namespace tsonnx::ir {
namespace {

using Wide = __int128;

// Out of range on either side, and still so after multiplying by anything but 0.
constexpr Wide kInfinity = Wide{INT64_MAX} + 2;

int64_t Saturate(Wide value) { return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX)); }
Wide Lower(Bounds bounds) { return bounds.lower == INT64_MIN ? -kInfinity : bounds.lower; }
Wide Upper(Bounds bounds) { return bounds.upper == INT64_MAX ? kInfinity : bounds.upper; }

Bounds Negated(Bounds bounds) { return {.lower = Saturate(-Upper(bounds)), .upper = Saturate(-Lower(bounds))}; }

Bounds QuotientByPositive(Bounds a, Bounds b) {
  const int64_t least = std::max<int64_t>(b.lower, 1);
  const int64_t most = std::max(b.upper, least);
  Bounds result;
  if (a.lower != INT64_MIN) result.lower = FloorQuotient(a.lower, a.lower < 0 ? least : most);
  if (a.upper != INT64_MAX) result.upper = FloorQuotient(a.upper, a.upper < 0 ? most : least);
  return result;
}

}  // namespace

int64_t SaturatingAdd(int64_t a, int64_t b) { return Saturate(Wide{a} + b); }
int64_t SaturatingMul(int64_t a, int64_t b) { return Saturate(Wide{a} * b); }
int64_t SaturatingAbs(int64_t a) { return a < 0 ? SaturatingMul(a, -1) : a; }

int64_t FloorQuotient(int64_t a, int64_t b) {
  if (b == -1) return WrappingMul(a, -1);
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return (a / b) - (rounded_up ? 1 : 0);
}

Bounds BoundsOfSum(Bounds a, Bounds b) {
  Bounds result;
  if (a.lower != INT64_MIN && b.lower != INT64_MIN) result.lower = SaturatingAdd(a.lower, b.lower);
  if (a.upper != INT64_MAX && b.upper != INT64_MAX) result.upper = SaturatingAdd(a.upper, b.upper);
  return result;
}

Bounds BoundsOfProduct(Bounds a, Bounds b) {
  const auto [lower, upper] =
      std::minmax({Lower(a) * Lower(b), Lower(a) * Upper(b), Upper(a) * Lower(b), Upper(a) * Upper(b)});
  return {.lower = Saturate(lower), .upper = Saturate(upper)};
}

Bounds BoundsOfQuotient(Bounds a, Bounds b) {
  if (b.lower >= 0) return QuotientByPositive(a, b);
  if (b.upper <= 0 && b.lower != INT64_MIN) return QuotientByPositive(Negated(a), Negated(b));
  const Wide magnitude = std::max(-Lower(a), Upper(a));
  return {.lower = Saturate(-magnitude), .upper = Saturate(magnitude)};
}

Bounds BoundsOfRemainder(Bounds a, Bounds b) {
  Bounds result{.lower = b.lower < 0 ? Saturate(Lower(b) + 1) : 0, .upper = b.upper > 0 ? Saturate(Upper(b) - 1) : 0};
  if (a.lower >= 0 && b.lower >= 0) result.upper = std::min(result.upper, a.upper);
  return result;
}

Bounds Intersect(Bounds a, Bounds b) {
  return {.lower = std::max(a.lower, b.lower), .upper = std::min(a.upper, b.upper)};
}

}  // namespace tsonnx::ir
