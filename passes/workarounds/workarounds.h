#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

// Passes around the kernels of ONNX Runtime that are less exact than PyTorch's, or that abort. Each adds nodes only
// where the fault can show, and its file begins with its rewrite.

namespace tsonnx::passes {

void CentreLayerNorms(ir::Model& model);
void ComputeExactTails(ir::Model& model);
void KeepNonFiniteThroughMaxPools(ir::Model& model);
void KeepNaNThroughRecurrences(ir::Model& model);
void PadEmptyBatches(ir::Model& model);
void RoundHalves(ir::Model& model, const Options& options);
void ShiftSharedInt8Weights(ir::Model& model);
void CopySharedZeroPoints(ir::Model& model);  // after the last merging of equal constants

}  // namespace tsonnx::passes
