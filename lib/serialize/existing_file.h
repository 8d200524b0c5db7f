#pragma once

#include <filesystem>
#include <set>
#include <string>

// What a file holds that is about to be replaced. A path that leads to no regular file holds nothing.

namespace tsonnx::serialize {

// Whether it is one of the forms in which PyTorch models and checkpoints are kept: a zip file, a pickle, a flatbuffer
// or safetensors.
bool IsArchiveOrCheckpoint(const std::filesystem::path& path);

// The files that an ONNX model takes its tensors from, relative to its folder. Reads past the tensors themselves.
std::set<std::string> DataFilesOf(const std::filesystem::path& model);

}  // namespace tsonnx::serialize
