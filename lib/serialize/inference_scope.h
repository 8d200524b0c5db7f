#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::serialize {

// ONNX's strict inference on one graph, a few nodes at a time. On a whole graph it takes quadratic time, since it
// copies the table of all types for each subgraph.
class InferenceScope {
 public:
  using Opsets = std::unordered_map<std::string, int>;

  explicit InferenceScope(const InferenceScope* outer = nullptr) : outer_(outer) {}

  // These keep a pointer to their argument.
  void AddInput(const onnx::ValueInfoProto& info) { inputs_[info.name()] = &info; }
  void AddInitializer(const onnx::TensorProto& tensor) { initializers_[tensor.name()] = &tensor; }
  void AddOutput(const onnx::ValueInfoProto& info) { declared_[info.name()] = &info; }

  bool Computes(std::string_view name) const { return computed_.contains(name); }
  bool Has(std::string_view name) const {
    return Computes(name) || initializers_.contains(name) || inputs_.contains(name);
  }

  // Takes the nodes out of `piece`, which is on an arena, as the next ones of this graph. Throws what ONNX throws.
  void Infer(onnx::GraphProto& piece, const Opsets& opsets);

 private:
  void InferApart(onnx::GraphProto& subgraph, const Opsets& opsets) const;
  void InferPart(onnx::GraphProto& part, const Opsets& opsets);
  void Import(const std::string& name, onnx::GraphProto& part) const;

  const InferenceScope* outer_;
  absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*> inputs_;
  absl::flat_hash_map<std::string_view, const onnx::TensorProto*> initializers_;
  absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*> declared_;  // by the model, to be checked
  absl::flat_hash_map<std::string, std::string> computed_;                       // with its type serialized, if known
};

}  // namespace tsonnx::serialize
