#pragma once

#include <cstdint>

#include "lib/ir/dtype.h"

namespace tsonnx::target {

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(ir::DType dtype) : bits_(1U << static_cast<unsigned>(dtype)) {}

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool contains(ir::DType dtype) const { return !(*this & dtype).empty(); }

  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) { return DTypeSet(a.bits_ | b.bits_); }
  friend constexpr DTypeSet operator&(DTypeSet a, DTypeSet b) { return DTypeSet(a.bits_ & b.bits_); }

 private:
  constexpr explicit DTypeSet(uint32_t bits) : bits_(bits) {}

  uint32_t bits_ = 0;
};

}  // namespace tsonnx::target
