#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Removes the nodes, the outputs of If and the values carried by Loop on which no output of the model depends. The
// inputs of the model stay. Apart from If and Loop it ignores what an operator means, so it may run at any opset.
void EliminateDeadCode(ir::Model& model);

}  // namespace tsonnx::passes
