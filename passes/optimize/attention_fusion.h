#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Makes one Attention of softmax(scale * query @ key^T + bias) @ value, where the target opset has it. ONNX Runtime's
// kernel rejects an empty batch or sequence, so every size must be provably positive.
void FuseAttention(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
