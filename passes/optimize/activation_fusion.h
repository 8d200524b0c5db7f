#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Recognises Gelu and HardSwish written out by hand, where the target opset has them.
void FuseActivations(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
