#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <vector>

#include "lib/ir/refusal.h"

namespace tsonnx::torchscript {

// Makes the graph return a copy of each tensor that an operator computes outside control flow, and gives the name and
// module of those operators.
std::vector<ir::Origin> ReturnIntermediates(torch::jit::Graph& graph);

// Makes the graph end with the call of a submodule, and return its result.
void ReturnResultOf(const std::string& module_path, torch::jit::Graph& graph);

}  // namespace tsonnx::torchscript
