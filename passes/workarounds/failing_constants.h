#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// A runtime computes what is constant as it loads a file, also in a branch or a loop body that never runs, and rejects
// the file if that fails. This makes each such node that may fail depend on a run-time value, so that it fails only on
// its own path, as in PyTorch.
void DeferFailingConstants(ir::Model& model);

}  // namespace tsonnx::passes
