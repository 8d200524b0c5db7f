#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

void FuseRotaryEmbeddings(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
