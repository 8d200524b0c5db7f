#include "tests/harness/onnx_file.h"

#include <onnx/defs/printer.h>
#include <onnx/onnx_pb.h>
#include <onnxruntime_cxx_api.h>

#include <memory>
#include <sstream>

#include "lib/serialize/serialize.h"

namespace tsonnx::testing {
namespace {

template <typename... Source>
std::vector<ir::TensorData> Run(const Source&... source) {
  static const Ort::Env kEnvironment(ORT_LOGGING_LEVEL_FATAL);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  Ort::Session session(kEnvironment, source..., options);
  std::vector<ir::TensorData> outputs;
  for (const std::string& name : session.GetOutputNames()) {
    const char* wanted = name.c_str();
    const Ort::Value value = std::move(session.Run(Ort::RunOptions(), nullptr, nullptr, 0, &wanted, 1).front());
    const auto* first = static_cast<const std::byte*>(value.GetTensorRawData());
    const auto copy = std::make_shared<std::vector<std::byte>>(first, first + value.GetTensorSizeInBytes());
    const Ort::TensorTypeAndShapeInfo type = value.GetTensorTypeAndShapeInfo();
    outputs.emplace_back(ir::FromOnnxCode(type.GetElementType()), type.GetShape(),
                         std::shared_ptr<const std::byte>(copy, copy->data()));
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
  return Run(bytes.data(), bytes.size());
}

std::vector<ir::TensorData> RunInOnnxRuntime(const std::filesystem::path& path) { return Run(path.c_str()); }

}  // namespace tsonnx::testing
