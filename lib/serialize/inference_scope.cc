#include "lib/serialize/inference_scope.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "lib/serialize/protos.h"

namespace tsonnx::serialize {
namespace {

constexpr int kLeastNodesInPart = 16;
constexpr int kMostNestedSubgraphs = 64;

bool IsCrowded(const onnx::AttributeProto& attribute) {
  int subgraphs = 0;
  ForEachNode(attribute.g(), [&](const onnx::NodeProto& node) {
    subgraphs += static_cast<int>(std::ranges::count_if(node.attribute(), &onnx::AttributeProto::has_g));
  });
  return subgraphs > kMostNestedSubgraphs;
}

void Restore(const std::string& type, onnx::ValueInfoProto& info) {
  if (!type.empty()) std::ignore = info.mutable_type()->ParseFromString(type);
}

}  // namespace

void InferenceScope::Infer(onnx::GraphProto& piece, const Opsets& opsets) {
  const auto new_part = [&] { return google::protobuf::Arena::Create<onnx::GraphProto>(piece.GetArena()); };
  onnx::GraphProto* part = new_part();
  for (const onnx::ValueInfoProto& info : piece.value_info()) declared_[info.name()] = &info;
  for (onnx::NodeProto& node : *piece.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (!attribute.has_g()) continue;
      const bool is_crowded = IsCrowded(attribute);
      if (is_crowded || part->node_size() >= kLeastNodesInPart) InferPart(*std::exchange(part, new_part()), opsets);
      if (is_crowded) InferApart(*attribute.mutable_g(), opsets);
    }
    part->add_node()->Swap(&node);
  }
  InferPart(*part, opsets);
  for (const onnx::ValueInfoProto& info : piece.value_info()) declared_.erase(info.name());
}

// Leaves only the subgraph's interface, with the types that were inferred, for the node that holds it.
void InferenceScope::InferApart(onnx::GraphProto& subgraph, const Opsets& opsets) const {
  InferenceScope inner(this);
  for (const onnx::ValueInfoProto& info : subgraph.input()) inner.AddInput(info);
  for (const onnx::TensorProto& tensor : subgraph.initializer()) inner.AddInitializer(tensor);
  for (const onnx::ValueInfoProto& info : subgraph.output()) inner.AddOutput(info);
  inner.Infer(subgraph, opsets);
  for (onnx::ValueInfoProto& info : *subgraph.mutable_output()) Restore(inner.computed_[info.name()], info);
  subgraph.clear_node();
}

void InferenceScope::InferPart(onnx::GraphProto& part, const Opsets& opsets) {
  absl::flat_hash_set<std::string_view> imported;
  ForEachNode(part, [&](const onnx::NodeProto& node) {
    for (const std::string& name : node.input()) {
      if (!name.empty() && imported.insert(name).second) Import(name, part);
    }
    for (const std::string& name : node.output()) {
      if (const auto found = declared_.find(name); found != declared_.end()) *part.add_value_info() = *found->second;
    }
  });
  const onnx::ShapeInferenceOptions strict(/*check_type_val=*/true, /*strict_mode_val=*/1);
  onnx::shape_inference::InferShapes(&part, opsets, onnx::OpSchemaRegistry::Instance(), strict);

  for (const onnx::ValueInfoProto& info : part.value_info()) computed_[info.name()] = info.type().SerializeAsString();
  for (const onnx::NodeProto& node : part.node()) {
    for (const std::string& name : node.output()) computed_.try_emplace(name);
  }
}

// Names are unique across all graphs, so those that the part computes itself are in no table.
void InferenceScope::Import(const std::string& name, onnx::GraphProto& part) const {
  if (const auto found = inputs_.find(name); found != inputs_.end()) *part.add_input() = *found->second;
  if (const auto found = initializers_.find(name); found != initializers_.end()) {
    *part.add_initializer() = *found->second;
  }
  if (const auto found = computed_.find(name); found != computed_.end()) {
    onnx::ValueInfoProto& input = *part.add_input();
    input.set_name(name);
    Restore(found->second, input);
  }
  if (outer_ != nullptr) outer_->Import(name, part);
}

}  // namespace tsonnx::serialize
