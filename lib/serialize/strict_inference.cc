#include "lib/serialize/strict_inference.h"

#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace tsonnx::serialize {
namespace {

constexpr int kLeastNodesInPiece = 16;
constexpr int kMostNodesInPiece = 2048;  // so that ONNX's tables stay in the cache

void Infer(onnx::ModelProto& model) {
  const onnx::ShapeInferenceOptions strict(/*check_type_val=*/true, /*strict_mode_val=*/1);
  onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), strict);
}

// A piece ends before a node with a subgraph, where it can.
std::vector<int> FindEnds(const onnx::GraphProto& graph) {
  std::vector<int> ends;
  for (int i = 0, start = 0; i < graph.node_size(); ++i) {
    const bool has_subgraph = std::ranges::any_of(graph.node(i).attribute(), &onnx::AttributeProto::has_g);
    if (i - start >= (has_subgraph ? kLeastNodesInPiece : kMostNodesInPiece)) ends.push_back(start = i);
  }
  ends.push_back(graph.node_size());
  return ends;
}

class Pieces {
 public:
  explicit Pieces(onnx::ModelProto& model) : model_(model) {
    const onnx::GraphProto& graph = model.graph();
    for (const onnx::TensorProto& tensor : graph.initializer()) initializers_[tensor.name()] = &tensor;
    for (const onnx::ValueInfoProto& info : graph.input()) earlier_[info.name()] = &info;
    for (const auto* infos : {&graph.value_info(), &graph.output()}) {
      for (const onnx::ValueInfoProto& info : *infos) declared_[info.name()] = &info;
    }
  }

  void InferNext(int end) {
    onnx::ModelProto& piece = *google::protobuf::Arena::Create<onnx::ModelProto>(model_.GetArena());
    piece.set_ir_version(model_.ir_version());
    *piece.mutable_opset_import() = model_.opset_import();
    onnx::GraphProto& graph = *piece.mutable_graph();
    imported_.clear();
    for (; next_ < end; ++next_) {
      onnx::NodeProto& node = *graph.add_node();
      node.Swap(model_.mutable_graph()->mutable_node(next_));
      Import(node, graph);
      for (const std::string& name : node.output()) {
        if (const auto found = declared_.find(name); found != declared_.end()) *graph.add_value_info() = *found->second;
      }
    }
    Infer(piece);
    for (const onnx::ValueInfoProto& info : graph.value_info()) earlier_[info.name()] = &info;
  }

 private:
  // Names are unique across all graphs, so those of this piece and of its subgraphs are in neither table.
  void Import(const onnx::NodeProto& node, onnx::GraphProto& piece) {
    for (const std::string& name : node.input()) {
      if (!imported_.insert(name).second) continue;
      if (const auto found = earlier_.find(name); found != earlier_.end()) *piece.add_input() = *found->second;
      if (const auto found = initializers_.find(name); found != initializers_.end()) {
        *piece.add_initializer() = *found->second;
      }
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      for (const onnx::NodeProto& inner : attribute.g().node()) Import(inner, piece);
    }
  }

  onnx::ModelProto& model_;
  int next_ = 0;
  absl::flat_hash_map<std::string_view, const onnx::TensorProto*> initializers_;
  absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*> declared_;  // by the model, to be checked
  absl::flat_hash_map<std::string_view, const onnx::ValueInfoProto*> earlier_;   // inputs, and what has been inferred
  absl::flat_hash_set<std::string_view> imported_;                               // by the piece at hand
};

}  // namespace

void InferStrictly(Skeleton& skeleton) {
  onnx::ModelProto& model = skeleton.proto;
  const std::vector<int> ends = FindEnds(model.graph());
  if (ends.size() == 1) return Infer(model);
  Pieces pieces(model);
  for (const int end : ends) pieces.InferNext(end);
}

}  // namespace tsonnx::serialize
