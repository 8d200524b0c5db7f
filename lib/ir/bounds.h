#pragma once

#include <cstdint>

#include "lib/ir/dim.h"

// Interval arithmetic, and the integer arithmetic under it. None of it overflows.

namespace tsonnx::ir {

constexpr int64_t WrappingAdd(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t WrappingMul(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
int64_t SaturatingAdd(int64_t a, int64_t b);
int64_t SaturatingMul(int64_t a, int64_t b);
int64_t SaturatingAbs(int64_t a);
int64_t FloorQuotient(int64_t a, int64_t b);  // b is not 0

Bounds BoundsOfSum(Bounds a, Bounds b);
Bounds BoundsOfProduct(Bounds a, Bounds b);
Bounds BoundsOfQuotient(Bounds a, Bounds b);   // rounded down, for a divisor that is not 0
Bounds BoundsOfRemainder(Bounds a, Bounds b);  // with the divisor's sign
Bounds Intersect(Bounds a, Bounds b);

}  // namespace tsonnx::ir
