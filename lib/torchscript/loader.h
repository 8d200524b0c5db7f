#pragma once

#include <torch/csrc/jit/api/module.h>

#include <filesystem>

#include "lib/archive/records.h"

namespace tsonnx::torchscript {

// What torch::jit::load gives, but with the large tensors mapped where that is possible. Refuses an archive that is
// damaged, and throws what libtorch throws for any other fault.
torch::jit::Module LoadModule(const std::filesystem::path& path, archive::Records& records);

}  // namespace tsonnx::torchscript
