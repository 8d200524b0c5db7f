#pragma once

#include <torch/csrc/jit/api/module.h>

#include <memory>

namespace tsonnx::torchscript {

// What calling the module does: its pre-hooks, forward, and its hooks. The graph has the inputs of forward's, and is
// that very graph if there are no hooks. Those of submodules are compiled into the code that calls them.
std::shared_ptr<torch::jit::Graph> GraphOfCall(const torch::jit::Module& module);

}  // namespace tsonnx::torchscript
