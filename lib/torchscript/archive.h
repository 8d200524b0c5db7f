#pragma once

#include <torch/csrc/jit/api/module.h>

#include <filesystem>
#include <string>

#include "lib/archive/records.h"

namespace tsonnx::torchscript {

struct Loaded {
  torch::jit::Module module;
  std::shared_ptr<archive::Records> records;
};

// Onto the CPU. Refuses anything but a TorchScript archive, saying what it is instead, before any of it is unpickled.
// Also refuses one that is damaged.
Loaded LoadArchive(const std::filesystem::path& path);

// The inputs that each method was traced with; none if the module was scripted.
using StoredExamples = c10::Dict<std::string, c10::impl::GenericList>;
StoredExamples LoadStoredExamples(const std::filesystem::path& path);

}  // namespace tsonnx::torchscript
