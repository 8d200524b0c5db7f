#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// A packed RNN learns its batch size from batch_sizes[0]. This reads it from the padded input's shape instead, so that
// the arithmetic of packing is dead unless something else needs it. It also removes every ir::kBatchSizesOp, so no
// model is valid without it.
void FixUpGathers(ir::Model& model);

}  // namespace tsonnx::passes
