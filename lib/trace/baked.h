#pragma once

#include "lib/lowering/registry.h"

// Where traced code calls item(), what it does next is baked into the trace. The tracer marks each such read with a
// node, and lowering finds out whether the value can differ from the example's.

namespace tsonnx::trace {

inline constexpr const char* kBakedOp = "tsonnx::baked";
inline constexpr const char* kBakedSchema = "tsonnx::baked(Tensor value) -> ()";

// A value that can differ is an error, or with `allow` a warning.
void RegisterBakedValues(lowering::Registry& registry, bool allow);

}  // namespace tsonnx::trace
