#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Lets a convolution do the zero padding that comes before it.
void FoldPaddingIntoConv(ir::Model& model);

}  // namespace tsonnx::passes
