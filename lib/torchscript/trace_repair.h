#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <functional>

#include "lib/lowering/value.h"

namespace tsonnx::torchscript {

// Sees to the places where a tracer records sizes of the example that the program never stated: mends the arguments of
// an assignment, and warns of strides that were baked in. `lookup` gives the value of anything before the node.
void RepairTracedArguments(lowering::Context& context, const torch::jit::Node& node, lowering::Values& arguments,
                           const std::function<lowering::Value(const torch::jit::Value*)>& lookup);

}  // namespace tsonnx::torchscript
