#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Passes that make the weights smaller. They need the deferred weights in place, and each file begins with its rewrite.
void MultiplyByStoredCodes(ir::Model& model, const Options& options);
void QuantizeWeights(ir::Model& model, const Options& options);
void ComputeInFloat16(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
