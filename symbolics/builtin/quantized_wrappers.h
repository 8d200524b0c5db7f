#pragma once

#include "lib/lowering/registry.h"

namespace tsonnx::symbolics {

// Builds quantized operators on the float ones that are registered already, as dequantize, operate, quantize: lets
// aten::relu and its kin take quantized tensors, and adds quantized::hardswish and its kin.
void ExtendToQuantized(lowering::Registry& registry);

}  // namespace tsonnx::symbolics
