#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Recognises LayerNormalization and RMSNormalization written out by hand, where the target opset has them. Elsewhere
// it leaves them in the form that ONNX Runtime fuses: a division by the root, not a product with its reciprocal.
void FuseNorms(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
