#pragma once

#include "symbolics/common/prelude.h"

// A file computes what the libtorch that exports it does, and a few operators have changed between versions.

namespace tsonnx::symbolics {

constexpr bool IsTorchAtLeast(int major, int minor) {
#include "torch_version.inc"
  return std::pair(kTorchMajor, kTorchMinor) >= std::pair(major, minor);
}

// A bound of clamp() that is beyond the range of an integer dtype wraps around, or since 2.15 is that range's end.
inline Scalar ClampBound(const Scalar& bound, DType dtype) {
  if (!IsTorchAtLeast(2, 15) || !ir::IsInteger(dtype) || ir::Highest(dtype) > 0x1p32) return bound;
  return Min(Max(bound.ToDim(), static_cast<int64_t>(ir::Lowest(dtype))), static_cast<int64_t>(ir::Highest(dtype)));
}

}  // namespace tsonnx::symbolics
