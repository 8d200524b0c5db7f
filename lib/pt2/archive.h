#pragma once

#include <tsonnx/mode.h>

#include <filesystem>
#include <memory>
#include <string>

#include "lib/program/program.h"

namespace tsonnx::pt2 {

// Whether torch.export wrote it, whatever its name is.
bool IsArchive(const std::filesystem::path& path);

// `name` chooses among several programs; "forward" stands for the only one. Nothing in the archive is run as Python.
std::shared_ptr<const program::Program> FromArchive(const std::filesystem::path& path, const std::string& name,
                                                    Mode mode);

}  // namespace tsonnx::pt2
