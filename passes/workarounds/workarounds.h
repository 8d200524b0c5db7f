#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

// Passes around a target's kernels that are less exact than PyTorch's, or that abort. Each adds nodes only
// where the fault can show, and its file begins with its rewrite.

namespace tsonnx::passes {

void CentreLayerNorms(ir::Model& model, const Options& options);
void ComputeExactTails(ir::Model& model);
void KeepNonFiniteThroughMaxPools(ir::Model& model, const Options& options);
void KeepNaNThroughRecurrences(ir::Model& model, const Options& options);
void KeepNonFiniteThroughOrderings(ir::Model& model);
void RefuseWideArithmetic(ir::Model& model, const Options& options);
void NarrowFloat64(ir::Model& model);  // after legalising, which may widen
void HideSizesOfLoopInputs(ir::Model& model);
void StoreTiedWeightsTransposed(ir::Model& model, const Options& options);
void ComputeEmptyConstants(ir::Model& model);  // after the last folding
void PadEmptyBatches(ir::Model& model);
void RoundHalves(ir::Model& model, const Options& options);
void ShiftSharedInt8Weights(ir::Model& model);
void CopySharedZeroPoints(ir::Model& model);  // after the last merging of equal constants

}  // namespace tsonnx::passes
