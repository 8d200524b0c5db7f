#include "lib/serialize/piecewise_check.h"

#include <onnx/shape_inference/implementation.h>

#include <unordered_map>
#include <utility>

namespace tsonnx::serialize {
namespace {

onnx::checker::CheckerContext ContextOf(const onnx::ModelProto& model) {
  std::unordered_map<std::string, int> opsets;
  for (const auto& opset : model.opset_import()) opsets[opset.domain()] = static_cast<int>(opset.version());
  onnx::checker::CheckerContext context;
  context.set_ir_version(static_cast<int>(model.ir_version()));
  context.set_opset_imports(std::move(opsets));
  return context;
}

}  // namespace

void PiecewiseCheck::Check(onnx::GraphProto& piece, const Skeleton& skeleton) {
  CatchUp(skeleton);
  piece.set_name(skeleton.proto.graph().name());
  imported_.clear();
  for (const onnx::NodeProto& node : piece.node()) Import(node, piece);

  onnx::checker::CheckerContext context = ContextOf(skeleton.proto);
  context.set_is_main_graph(false);  // whose inputs would all need a rank
  onnx::checker::check_graph(piece, context, {});
  const onnx::ShapeInferenceOptions strict(/*check_type_val=*/true, /*strict_mode_val=*/1);
  onnx::shape_inference::InferShapes(&piece, context.get_opset_imports(), onnx::OpSchemaRegistry::Instance(), strict);

  for (const onnx::ValueInfoProto& info : piece.value_info()) computed_[info.name()] = info.type().SerializeAsString();
  for (const onnx::NodeProto& node : piece.node()) {
    for (const std::string& name : node.output()) computed_.try_emplace(name);
  }
}

void PiecewiseCheck::Finish(Skeleton skeleton) const {
  DeclareLargeTensorsAsInputs(skeleton);
  onnx::GraphProto& graph = *skeleton.proto.mutable_graph();
  for (const onnx::ValueInfoProto& output : graph.output()) {
    if (computed_.contains(output.name())) *graph.add_input() = output;
  }
  onnx::checker::check_model(skeleton.proto);
}

void PiecewiseCheck::CatchUp(const Skeleton& skeleton) {
  const onnx::GraphProto& graph = skeleton.proto.graph();
  for (; inputs_seen_ < graph.input_size(); ++inputs_seen_) {
    inputs_[graph.input(inputs_seen_).name()] = graph.input(inputs_seen_);
  }
  for (; outputs_seen_ < graph.output_size(); ++outputs_seen_) {
    outputs_[graph.output(outputs_seen_).name()] = &graph.output(outputs_seen_);
  }
  for (; initializers_seen_ < graph.initializer_size(); ++initializers_seen_) {
    const onnx::TensorProto& tensor = graph.initializer(initializers_seen_);
    RequireUncomputed(tensor.name());
    initializers_[tensor.name()] = &tensor;
  }
  for (; large_tensors_seen_ < skeleton.large_tensors.size(); ++large_tensors_seen_) {
    const LargeTensor& tensor = skeleton.large_tensors[large_tensors_seen_];
    RequireUncomputed(tensor.name);
    inputs_.try_emplace(tensor.name, AsInput(tensor));
  }
}

void PiecewiseCheck::RequireUncomputed(const std::string& name) const {
  if (computed_.contains(name)) throw onnx::checker::ValidationError("an initializer and a result are named " + name);
}

// The node's outputs are looked up too, so that the checker sees a name that is given twice.
void PiecewiseCheck::Import(const onnx::NodeProto& node, onnx::GraphProto& piece) {
  for (const std::string& name : node.input()) Import(name, piece);
  for (const std::string& name : node.output()) {
    Import(name, piece);
    if (const auto found = outputs_.find(name); found != outputs_.end()) *piece.add_value_info() = *found->second;
  }
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) Import(inner, piece);
  }
}

void PiecewiseCheck::Import(const std::string& name, onnx::GraphProto& piece) {
  if (name.empty() || !imported_.insert(name).second) return;
  if (const auto found = inputs_.find(name); found != inputs_.end()) *piece.add_input() = found->second;
  if (const auto found = initializers_.find(name); found != initializers_.end()) {
    *piece.add_initializer() = *found->second;
  }
  if (const auto found = computed_.find(name); found != computed_.end()) {
    onnx::ValueInfoProto& input = *piece.add_input();
    input.set_name(name);
    if (!found->second.empty()) std::ignore = input.mutable_type()->ParseFromString(found->second);
  }
}

}  // namespace tsonnx::serialize
