#pragma once

#include <span>
#include <string_view>

#include "lib/target/dtype_set.h"

namespace tsonnx::target {

// From an opset on, these operators run on such of these dtypes as ONNX allows them.
struct Kernels {
  int since;
  DTypeSet dtypes;
  std::string_view ops;  // separated by spaces
};

// Oldest first. A row holds for an operator until a later one names it.
std::span<const Kernels> OnnxRuntimeKernels();

}  // namespace tsonnx::target
