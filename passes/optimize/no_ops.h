#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Removes operators that provably give back their input: casts there and back, slices of everything, products with one.
void RemoveNoOps(ir::Model& model, const Options& options);

}  // namespace tsonnx::passes
