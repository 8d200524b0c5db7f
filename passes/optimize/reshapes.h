#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Merges consecutive operators that change only the shape, removes those that do not even do that, and gives Reshape
// a constant target wherever one is right for every size, zero included.
void SimplifyReshapes(ir::Model& model);

}  // namespace tsonnx::passes
