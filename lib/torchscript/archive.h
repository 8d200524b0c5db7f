#pragma once

#include <torch/csrc/jit/api/module.h>

#include <filesystem>
#include <string>

namespace tsonnx::torchscript {

// Onto the CPU. Refuses anything but a TorchScript archive, saying what it is instead, before any of it is unpickled.
// Also refuses one that is damaged.
torch::jit::Module LoadArchive(const std::filesystem::path& path);

// The inputs that each method was traced with; none if the module was scripted.
using StoredExamples = c10::Dict<std::string, c10::impl::GenericList>;
StoredExamples LoadStoredExamples(const std::filesystem::path& path);

}  // namespace tsonnx::torchscript
