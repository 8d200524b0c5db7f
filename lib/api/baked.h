#pragma once

#include "lib/lowering/registry.h"

// Where Python reads a tensor (bool(x), int(x), len(x)...), what it does next is baked into the trace. The tracer marks
// each such read with a node, and lowering finds out whether the value can differ from the example's.

namespace tsonnx::api {

inline constexpr const char* kBakedOp = "tsonnx::baked";
inline constexpr const char* kBakedSchema = "tsonnx::baked(Tensor value, str how, bool in_library) -> ()";

// A value that can differ is an error, and a branch on sizes a warning. Installed libraries mostly branch on sizes to
// take shortcuts, and cannot be edited, so in them these are a warning and an assumption. `allow` leaves no error.
void RegisterBakedValues(lowering::Registry& registry, bool allow);

}  // namespace tsonnx::api
