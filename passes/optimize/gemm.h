#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Makes one Gemm of a product of two matrices, the transposes before it and the bias after it.
void FuseGemm(ir::Model& model);

}  // namespace tsonnx::passes
