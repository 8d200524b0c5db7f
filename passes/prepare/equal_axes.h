#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Whether two axes of the inputs have one name. Lowering takes them for one size, but no runtime checks that they are.
bool SharesAxisNames(const ir::Model& model);

// Makes the file fail where such axes differ, in a node that names them. It reads shapes alone, and its nodes are the
// same in every opset. It comes after the pipeline, which would prove the check needless.
void CheckEqualAxes(ir::Model& model);

}  // namespace tsonnx::passes
