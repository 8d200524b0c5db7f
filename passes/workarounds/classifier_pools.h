#pragma once

#include "passes/common/flow.h"

namespace tsonnx::passes {

// The results of the max pools whose loss of NaNs cannot show, as in a ResNet: one NaN always gets through, and that
// one spoils all that the model returns for the image.
ValueSet PoolsThatKeepEnoughNaNs(const ir::Model& model);

}  // namespace tsonnx::passes
