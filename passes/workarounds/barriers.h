#pragma once

#include "passes/common/site.h"

// The means of keeping ONNX Runtime's optimiser from fusing a pattern.

namespace tsonnx::passes {

// Puts two reshapes before an input, which unlike a copy stop a Transpose that the runtime is moving.
void ReshapeInput(const Site& site, size_t index);

// The same with one, for an input whose sizes the runtime does not know.
void ReshapeDynamicInput(const Site& site, size_t index);

// Puts a node that only copies, a Concat or a Sum of one tensor, before an input.
void CopyInput(const Site& site, size_t index);

}  // namespace tsonnx::passes
