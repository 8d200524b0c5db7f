#pragma once

#include <onnx/checker.h>
#include <onnx/onnx_pb.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "lib/serialize/skeleton.h"

namespace tsonnx::serialize {

// ONNX's checker and its strict inference, on one piece at a time. On a whole graph, inference would copy the table of
// all types for each subgraph. Both functions throw what ONNX throws.
class PiecewiseCheck {
 public:
  void Check(onnx::GraphProto& piece, const Skeleton& skeleton);
  void Finish(Skeleton skeleton) const;

 private:
  void CatchUp(const Skeleton& skeleton);
  void Import(const onnx::NodeProto& node, onnx::GraphProto& piece);
  void Import(const std::string& name, onnx::GraphProto& piece);
  void RequireUncomputed(const std::string& name) const;

  absl::flat_hash_map<std::string, onnx::ValueInfoProto> inputs_;  // and large tensors
  absl::flat_hash_map<std::string_view, const onnx::TensorProto*> initializers_;
  absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*> outputs_;
  absl::flat_hash_map<std::string, std::string> computed_;  // by earlier pieces, with its type serialized if known
  absl::flat_hash_set<std::string_view> imported_;          // by the piece at hand
  int inputs_seen_ = 0;
  int initializers_seen_ = 0;
  int outputs_seen_ = 0;
  size_t large_tensors_seen_ = 0;
};

}  // namespace tsonnx::serialize
