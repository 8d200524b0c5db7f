#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Below the opset that has them, turns STFT into Conv and DFT into MatMul; STFT also on request. Those that stay are
// widened to float64 unless their length is a power of two: at other lengths, ONNX Runtime's float32 kernel loses
// precision in proportion to the length (3% at 16,000).
void LegalizeSpectra(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
