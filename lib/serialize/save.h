#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "lib/ir/graph.h"
#include "lib/serialize/serialize.h"

namespace tsonnx::serialize {

// Told of the bytes written so far, on the calling thread. It may throw to abandon the save.
using Progress = std::function<void(uint64_t written, uint64_t total)>;

struct SaveOptions {
  Options content;
  bool external_data = false;  // even if the model fits in one file
  Progress progress;
};

struct Saved {
  uint64_t bytes = 0;               // of both files
  std::filesystem::path data_path;  // empty if there is only one file
};

// Where the weights of the model at `path` go when they are external: "model.onnx.data".
std::filesystem::path ExternalDataPath(const std::filesystem::path& path);

// Writes the model to `path`; over 2 GB, or on request, its weights go to one aligned file beside it. See
// destination.h for how an existing model is replaced. Refuses, naming the file and the cause, when it cannot write.
Saved Save(const ir::Model& model, const std::filesystem::path& path, const SaveOptions& options = {});

}  // namespace tsonnx::serialize
