#pragma once

#include <torch/csrc/jit/api/module.h>

#include <string>

#include "lib/driver/job.h"

namespace tsonnx::testing {

// A module in eval mode with these methods, a parameter `weight` of [2, 2] and a buffer `calls`.
torch::jit::Module ModuleWith(const std::string& methods);

// For `forward`, with one input that is given as on the command line.
driver::Job JobFor(const torch::jit::Module& module, const std::string& spec = "float32[n=3,2]");

}  // namespace tsonnx::testing
