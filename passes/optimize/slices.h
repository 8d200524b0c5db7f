#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Merges consecutive slices with constant bounds into one.
void MergeSlices(ir::Model& model);

}  // namespace tsonnx::passes
