#pragma once

#include "lib/lowering/tensor.h"

// From graph values to Dims. The way back is IntTensor and IntsTensor, in ops.h.

namespace tsonnx::lowering {

// The element of an int64 tensor that has one.
Dim ElementAsDim(const Tensor& tensor, ir::Bounds bounds = {});

}  // namespace tsonnx::lowering
