#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <vector>

#include "lib/program/program.h"

namespace tsonnx::torchscript {

// The operators of a graph and of all that it calls, by name. Of the language's own nodes, only control flow counts.
std::vector<program::OperatorUse> CountOperators(torch::jit::Graph& graph, const lowering::Registry& registry);

}  // namespace tsonnx::torchscript
