#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include "lib/lowering/value.h"

namespace tsonnx::torchscript {

// For an operator that has just been refused inside a run-time branch or loop. If its arguments are all constant, this
// asks libtorch, and throws Raised if that rejects them too: the path then vanishes, and the export goes on.
void RaiseIfTorchDoes(lowering::Context& context, const torch::jit::Node& node, const lowering::Values& arguments);

}  // namespace tsonnx::torchscript
