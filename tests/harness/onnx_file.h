#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::testing {

// What protobuf reads from a serialized model.
struct OnnxFile {
  int64_t ir_version = 0;
  std::map<std::string, int64_t> opsets;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> inputs;  // in ONNX's text form: "float[n,3] x"
  std::vector<std::string> outputs;
  std::vector<std::string> node_names;  // of the main graph, as are the rest
  std::vector<std::string> doc_strings;
  std::vector<std::string> initializers;
  std::map<std::string, int64_t> external_offsets;
};

std::string BytesOf(const ir::Model& model);
OnnxFile Parse(const std::string& bytes);

// The outputs in ONNX Runtime, with its optimiser off, of a model that has no inputs.
std::vector<ir::TensorData> RunInOnnxRuntime(const ir::Model& model);
std::vector<ir::TensorData> RunInOnnxRuntime(const std::filesystem::path& path);

}  // namespace tsonnx::testing
