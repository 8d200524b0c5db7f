#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Merges consecutive transposes, and removes those that move nothing.
void MergeTransposes(ir::Model& model);

}  // namespace tsonnx::passes
