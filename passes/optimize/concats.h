#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Makes one Concat of a tree of them along one axis.
void MergeConcats(ir::Model& model);

}  // namespace tsonnx::passes
