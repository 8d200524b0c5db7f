#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Computes once what is computed twice: the same operator on the same inputs, integers with the same contents however
// they were found, and equal constants. Weights, empty Optionals, random operators and those of other domains stay
// apart. It ignores what an operator means, so it may run at any opset.
void EliminateCommonSubexpressions(ir::Model& model);

}  // namespace tsonnx::passes
