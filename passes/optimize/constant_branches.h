#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Puts the branch that is taken in the place of each If whose condition is constant.
void InlineConstantBranches(ir::Model& model);

}  // namespace tsonnx::passes
