#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Lowering takes two axes with one name for one size, and an axis that follows others for its formula, but no runtime
// checks that. This makes the file fail where they differ, in a node that names them. It reads shapes alone, and is the
// same in every opset. It comes after the pipeline, which would prove the check needless.
void CheckEqualAxes(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
