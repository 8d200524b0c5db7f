#include "tests/harness/onnx_file.h"

#include <onnx/defs/printer.h>
#include <onnx/onnx_pb.h>

#include <sstream>

#include "lib/aten/aten_bridge.h"
#include "lib/serialize/serialize.h"
#include "lib/verify/session.h"

namespace tsonnx::testing {
namespace {

template <typename Source>
std::vector<ir::TensorData> Run(const Source& source) {
  std::vector<ir::TensorData> outputs;
  for (const program::NamedValue& output : verify::Session(source, {.threads = 1, .optimize = false}).Run({})) {
    outputs.push_back(aten::FromAten(output.value.toTensor()));
  }
  return outputs;
}

}  // namespace

std::string BytesOf(const ir::Model& model) {
  std::ostringstream stream;
  serialize::Write(model, stream);
  return std::move(stream).str();
}

OnnxFile Parse(const std::string& bytes) {
  onnx::ModelProto proto;
  ir::Require(proto.ParseFromString(bytes), "not a ModelProto");
  OnnxFile file{.ir_version = proto.ir_version()};
  for (const auto& opset : proto.opset_import()) file.opsets[opset.domain()] = opset.version();
  for (const auto& entry : proto.metadata_props()) file.metadata[entry.key()] = entry.value();
  for (const auto& input : proto.graph().input()) file.inputs.push_back(onnx::ProtoToString(input));
  for (const auto& output : proto.graph().output()) file.outputs.push_back(onnx::ProtoToString(output));
  for (const auto& node : proto.graph().node()) {
    file.node_names.push_back(node.name());
    file.doc_strings.push_back(node.doc_string());
  }
  for (const auto& tensor : proto.graph().initializer()) {
    file.initializers.push_back(tensor.name());
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "offset") file.external_offsets[tensor.name()] = std::stoll(entry.value());
    }
  }
  return file;
}

std::vector<ir::TensorData> RunInOnnxRuntime(const ir::Model& model) {
  const std::string bytes = BytesOf(model);
  return Run(std::span(bytes));
}

std::vector<ir::TensorData> RunInOnnxRuntime(const std::filesystem::path& path) { return Run(path); }

}  // namespace tsonnx::testing
