#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::serialize {

// What a user wants to know of an ONNX file. Its text is as the file has it, and so may be unfit for a terminal.
struct Summary {
  struct Port {
    std::string name;
    std::string type;  // "float32[batch, 3]"
  };
  struct Amount {
    int64_t tensors = 0;
    int64_t elements = 0;
    int64_t bytes = 0;
  };

  std::string producer;
  int64_t opset = 0;
  int64_t nodes = 0;  // also those in subgraphs
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, std::string> metadata;
  std::map<std::string, int64_t> operators;
  Amount weights;
  std::map<std::string, Amount> weights_by_dtype;
  std::map<std::string, Amount> weights_by_module;  // at the first level where there are several; "" for the rest
};

// Of the file that the model would be written as.
Summary Summarize(const ir::Model& model);

// Nothing if it is not an ONNX file. External data is not read.
std::optional<Summary> SummarizeFile(const std::filesystem::path& path);

// For people. The assumptions are left to the caller, who may know more of them than the file does.
std::vector<std::string> Lines(const Summary& summary);

inline constexpr const char* kAssumptionsKey = "tsonnx.assumptions";

}  // namespace tsonnx::serialize
