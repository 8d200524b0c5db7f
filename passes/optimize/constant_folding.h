#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Replaces what depends on constants alone by its result, where the file does not grow much for it and no tied weight
// is stored twice. Random operators and DequantizeLinear always stay.
void FoldConstants(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
