#pragma once

#include "lib/lowering/registry.h"

namespace tsonnx::symbolics {

// Adds the operators that make sparse tensors, and lets those that are there take them.
void ExtendToSparse(lowering::Registry& registry);

}  // namespace tsonnx::symbolics
