#pragma once

#include <functional>

#include "lib/lowering/registry.h"

// Where Python reads a tensor (bool(x), int(x), len(x)...), what it does next is baked into the trace. The tracer marks
// each such read with a node, and lowering finds out whether the value can differ from the example's.

namespace tsonnx::capture {

inline constexpr const char* kBakedOp = "tsonnx::baked";
inline constexpr const char* kBakedSchema = "tsonnx::baked(Tensor value, str how, bool in_library) -> ()";

// Told of a branch whose condition depends on sizes alone. The condition is valid only during the call.
using OnSizeBranch = std::function<void(const ir::Value& condition, ir::Diagnostic, bool in_library)>;

// Any other value that can differ is an error; or a warning, with `allow` and in installed libraries, which cannot be
// edited.
void RegisterBakedValues(lowering::Registry& registry, bool allow, OnSizeBranch on_size_branch);

}  // namespace tsonnx::capture
