#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Lets an elementwise operator broadcast by itself, in place of an Expand or ConstantOfShape before it.
void RemoveExplicitBroadcasts(ir::Model& model);

}  // namespace tsonnx::passes
