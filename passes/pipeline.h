#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Turns a freshly lowered model into one that is ready to write at the target opset.
void RunPipeline(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
