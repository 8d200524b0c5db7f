#include "lib/serialize/piecewise_check.h"

#include <onnx/checker.h>

#include <utility>

#include "lib/serialize/protos.h"

namespace tsonnx::serialize {
namespace {

onnx::checker::CheckerContext ContextOf(const onnx::ModelProto& model) {
  InferenceScope::Opsets opsets;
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
  // Outputs are looked up too, so that the checker sees a name that is given twice.
  onnx::checker::LexicalScopeContext earlier;
  ForEachNode(piece, [&](const onnx::NodeProto& node) {
    for (const auto* names : {&node.input(), &node.output()}) {
      for (const std::string& name : *names) {
        if (main_.Has(name)) earlier.add(name);
      }
    }
  });
  const onnx::checker::CheckerContext context = ContextOf(skeleton.proto);
  onnx::checker::check_graph(piece, context, earlier);
  main_.Infer(piece, context.get_opset_imports());
}

void PiecewiseCheck::Finish(Skeleton skeleton) const {
  DeclareLargeTensorsAsInputs(skeleton);
  onnx::GraphProto& graph = *skeleton.proto.mutable_graph();
  for (const onnx::ValueInfoProto& output : graph.output()) {
    if (main_.Computes(output.name())) *graph.add_input() = output;
  }
  onnx::checker::check_model(skeleton.proto);
}

void PiecewiseCheck::CatchUp(const Skeleton& skeleton) {
  const onnx::GraphProto& graph = skeleton.proto.graph();
  if (!std::exchange(has_interface_, true)) {
    for (const onnx::ValueInfoProto& info : graph.input()) main_.AddInput(info);
    for (const onnx::ValueInfoProto& info : graph.output()) main_.AddOutput(info);
  }
  for (; initializers_seen_ < graph.initializer_size(); ++initializers_seen_) {
    RequireUncomputed(graph.initializer(initializers_seen_).name());
    main_.AddInitializer(graph.initializer(initializers_seen_));
  }
  while (large_tensors_.size() < skeleton.large_tensors.size()) {
    const LargeTensor& tensor = skeleton.large_tensors[large_tensors_.size()];
    RequireUncomputed(tensor.name);
    const onnx::ValueInfoProto& stand_in = large_tensors_.emplace_back(AsInput(tensor));
    if (!tensor.is_input) main_.AddInput(stand_in);
  }
}

void PiecewiseCheck::RequireUncomputed(const std::string& name) const {
  if (main_.Computes(name)) throw onnx::checker::ValidationError("an initializer and a result are named " + name);
}

}  // namespace tsonnx::serialize
