#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "lib/serialize/skeleton.h"
#include "lib/serialize/summary.h"

namespace tsonnx::serialize {

// Counts what a model holds, as its pieces go by.
class Summarizer {
 public:
  void AddContents(const onnx::GraphProto& graph);

  // These add what the pieces have left out.
  Summary Finish(const Skeleton& skeleton) &&;
  Summary Finish(const onnx::ModelProto& model) &&;

 private:
  void AddWeight(const std::string& name, int dtype_code, std::span<const int64_t> shape);
  void GroupByModule();

  Summary summary_;
  std::map<std::string, Summary::Amount> by_name_;
};

}  // namespace tsonnx::serialize
