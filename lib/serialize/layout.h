#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "lib/ir/graph.h"
#include "lib/serialize/byte_plan.h"
#include "lib/serialize/serialize.h"

namespace tsonnx::serialize {

// Protobuf parses no longer message.
inline constexpr uint64_t kMaxModelFileSize = std::numeric_limits<int32_t>::max();

// The model as one ModelProto, of whatever size.
BytePlan PlanOneFile(const ir::Model& model, const Options& options);

struct FilePair {
  BytePlan model;
  BytePlan data;
};

// The model with its large tensors in a second file, which it knows by `data_file_name`.
FilePair PlanTwoFiles(const ir::Model& model, const std::string& data_file_name, const Options& options);

}  // namespace tsonnx::serialize
