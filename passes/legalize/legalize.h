#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Rewrites the modern form for `options.opset`, and around the dtypes for which ONNX or ONNX Runtime lacks an
// operator. Refuses, naming the opset that is needed, where no exact rewrite exists. Afterwards the nodes are no longer
// in the modern form, so only passes that ignore what an operator means may follow.
void Legalize(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
