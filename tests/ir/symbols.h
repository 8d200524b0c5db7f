#pragma once

#include <ostream>
#include <string>

#include "lib/ir/dim.h"

namespace tsonnx::ir {

inline void PrintTo(const Dim& dim, std::ostream* out) { *out << dim.ToString(); }

// Its letter is its name and its identity.
inline Dim NamedSymbol(char letter, Bounds bounds = kSizeBounds) {
  return Dim(Symbol{.id = letter, .name = std::string(1, letter), .bounds = bounds});
}

}  // namespace tsonnx::ir
