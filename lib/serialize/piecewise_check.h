#pragma once

#include <onnx/onnx_pb.h>

#include <deque>
#include <string>

#include "lib/serialize/inference_scope.h"
#include "lib/serialize/skeleton.h"

namespace tsonnx::serialize {

// ONNX's checker and its strict inference, on one piece at a time. Both functions throw what ONNX throws.
class PiecewiseCheck {
 public:
  void Check(onnx::GraphProto& piece, const Skeleton& skeleton);
  void Finish(Skeleton skeleton) const;

 private:
  void CatchUp(const Skeleton& skeleton);
  void RequireUncomputed(const std::string& name) const;

  InferenceScope main_;
  bool has_interface_ = false;
  int initializers_seen_ = 0;
  std::deque<onnx::ValueInfoProto> large_tensors_;
};

}  // namespace tsonnx::serialize
