#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Makes a constant of each tensor whose shape is known and empty. It also rewrites the two forms on empty constants
// that ONNX Runtime's optimiser takes for no-ops: arithmetic with one, and an Expand from size 1 to 0.
void SettleEmptyTensors(ir::Model& model);

}  // namespace tsonnx::passes
