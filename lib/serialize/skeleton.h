#pragma once

#include <google/protobuf/arena.h>
#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/graph.h"
#include "lib/serialize/payload.h"
#include "lib/serialize/serialize.h"

namespace tsonnx::serialize {

// An initializer of the main graph that the skeleton leaves out.
struct LargeTensor {
  std::string name;
  Payload payload;
  bool is_input = false;
};

// A model as a ModelProto, but for its large tensors.
struct Skeleton {
  Skeleton(const ir::Model& model, const Options& options);

  google::protobuf::Arena arena;
  onnx::ModelProto& proto = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  std::vector<LargeTensor> large_tensors;
  absl::flat_hash_map<std::string, ir::OriginPtr> origins;  // by node name
};

}  // namespace tsonnx::serialize
