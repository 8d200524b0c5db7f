#include "tests/harness/runtime.h"

#include <ATen/ATen.h>
#include <onnxruntime_cxx_api.h>

#include <cstring>

#include "lib/eval/aten_bridge.h"

namespace tsonnx::testing {
namespace {

Ort::Value ToOrt(const c10::IValue& value) {
  if (value.isList()) {
    std::vector<Ort::Value> items;
    for (const c10::IValue& item : value.toListRef()) items.push_back(ToOrt(item));
    return Ort::Value::CreateSequence(items);
  }
  const ir::TensorData data = eval::FromAten(
      value.isTensor() ? value.toTensor() : at::scalar_tensor(value.toScalar(), value.toScalar().type()));
  Ort::Value tensor =
      Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), data.shape().data(), data.shape().size(),
                               static_cast<ONNXTensorElementDataType>(ir::OnnxCode(data.dtype())));
  if (data.numel() > 0) std::memcpy(tensor.GetTensorMutableRawData(), data.bytes().data(), data.byte_size());
  return tensor;
}

c10::IValue FromOrt(const Ort::Value& value) {
  if (value == nullptr || !value.HasValue()) return {};
  if (!value.IsTensor()) {
    c10::List<at::Tensor> items;
    for (size_t i = 0; i < value.GetCount(); ++i) {
      items.push_back(FromOrt(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions())).toTensor());
    }
    return items;
  }
  const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  at::Tensor tensor =
      at::empty(info.GetShape(), static_cast<c10::ScalarType>(ir::TorchCode(ir::FromOnnxCode(info.GetElementType()))));
  if (tensor.numel() > 0) std::memcpy(tensor.data_ptr(), value.GetTensorRawData(), tensor.nbytes());
  return tensor;
}

Ort::Session Open(const std::string& model) {
  static const Ort::Env kEnvironment(ORT_LOGGING_LEVEL_FATAL);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  return {kEnvironment, model.data(), model.size(), options};
}

}  // namespace

struct Runtime::Session {
  Ort::Session session;
};

Runtime::Runtime(const std::string& model) : session_(std::make_unique<Session>(Open(model))) {}
Runtime::~Runtime() = default;

std::vector<c10::IValue> Runtime::Run(const std::map<std::string, c10::IValue>& inputs) {
  Ort::Session& session = session_->session;
  const std::vector<std::string> input_names = session.GetInputNames();
  const std::vector<std::string> output_names = session.GetOutputNames();
  std::vector<const char*> fed, fetched;
  std::vector<Ort::Value> values;
  for (const std::string& name : input_names) {
    if (inputs.at(name).isNone()) continue;
    fed.push_back(name.c_str());
    values.push_back(ToOrt(inputs.at(name)));
  }
  for (const std::string& name : output_names) fetched.push_back(name.c_str());

  std::vector<c10::IValue> outputs;
  for (const Ort::Value& output :
       session.Run(Ort::RunOptions(), fed.data(), values.data(), values.size(), fetched.data(), fetched.size())) {
    outputs.push_back(FromOrt(output));
  }
  return outputs;
}

}  // namespace tsonnx::testing
