#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Folds a BatchNormalization, or a constant factor or term per channel, into the weight and bias of the Conv,
// ConvTranspose or Gemm before it. They keep their names. A weight that anything else uses is left alone.
void FoldBatchNorm(ir::Model& model);

}  // namespace tsonnx::passes
