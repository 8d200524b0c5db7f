#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Lets a reduction keep its axes, where an Unsqueeze would put them back.
void KeepReducedAxes(ir::Model& model);

}  // namespace tsonnx::passes
