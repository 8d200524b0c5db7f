#include "lib/verify/session.h"

#include <ATen/ATen.h>
#include <dlfcn.h>
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "lib/api/arguments.h"
#include "lib/api/failure.h"
#include "lib/api/input_spec.h"

namespace tsonnx::verify {
namespace {

using lowering::Argument;

constexpr uint32_t kOldestApi = 17;  // ONNX Runtime 1.17, the first to run opset 20

// The library is never unloaded, and the first one that loads serves the whole process.
void LoadRuntime(std::filesystem::path library) {
  const char* from_environment = std::getenv("TSONNX_ONNXRUNTIME");
  if (library.empty()) library = from_environment != nullptr ? from_environment : "libonnxruntime.so.1";
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "OrtGetApiBase") : nullptr;
  if (entry == nullptr) {
    ir::RefuseWithHint(absl::StrCat("cannot verify without ONNX Runtime: ", dlerror()),
                       "install it (conda: onnxruntime-cpp; pip: onnxruntime), or set TSONNX_ONNXRUNTIME to its "
                       "libonnxruntime.so");
  }
  const OrtApiBase* base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  const OrtApi* functions = base->GetApi(kOldestApi);
  ir::Require(functions != nullptr, "cannot verify with ONNX Runtime ", base->GetVersionString(), ": it is too old");
  static std::once_flag once;
  std::call_once(once, [&] { Ort::InitApi(functions); });
}

Argument Describe(std::string name, const Ort::TypeInfo& type) {
  Argument input{.kind = Argument::Kind::kSequence, .name = std::move(name)};
  input.optional = type.GetONNXType() == ONNX_TYPE_OPTIONAL;
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return input;
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  const std::vector<int64_t> sizes = tensor.GetShape();
  const std::vector<const char*> names = tensor.GetSymbolicDimensions();
  input.kind = Argument::Kind::kTensor;
  input.dtype = ir::FromOnnxCode(tensor.GetElementType());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const std::string axis(*names[i] != '\0' ? names[i] : api::kUnnamedAxis);
    input.axes.push_back(sizes[i] >= 0 ? Argument::Axis{.size = sizes[i]} : Argument::Axis{.name = axis});
  }
  return input;
}

Ort::Value ToRuntime(const c10::IValue& value) {
  if (value.isList()) {
    std::vector<Ort::Value> items;
    for (const c10::IValue& item : value.toListRef()) items.push_back(ToRuntime(item));
    return Ort::Value::CreateSequence(items);
  }
  const at::Tensor tensor = value.toTensor().cpu().contiguous();
  const auto type = static_cast<ONNXTensorElementDataType>(ir::OnnxCode(api::FromScalarType(tensor.scalar_type())));
  Ort::Value result =
      Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), tensor.sizes().data(), tensor.sizes().size(), type);
  if (tensor.numel() > 0) std::memcpy(result.GetTensorMutableRawData(), tensor.const_data_ptr(), tensor.nbytes());
  return result;
}

c10::IValue FromRuntime(const Ort::Value& value) {
  if (value == nullptr || !value.HasValue()) return {};
  if (!value.IsTensor()) {
    std::vector<at::Tensor> items;
    for (int i = 0, count = static_cast<int>(value.GetCount()); i < count; ++i) {
      items.push_back(FromRuntime(value.GetValue(i, Ort::AllocatorWithDefaultOptions())).toTensor());
    }
    return items;
  }
  const auto type = value.GetTensorTypeAndShapeInfo();
  const at::Tensor tensor = at::empty(type.GetShape(), api::ToScalarType(ir::FromOnnxCode(type.GetElementType())));
  if (tensor.numel() > 0) std::memcpy(tensor.mutable_data_ptr(), value.GetTensorRawData(), tensor.nbytes());
  return tensor;
}

}  // namespace

struct Session::Handles {
  Ort::Env environment{ORT_LOGGING_LEVEL_FATAL, "tsonnx"};
  Ort::Session session{nullptr};
};

Session::Session(const std::filesystem::path& file, const std::filesystem::path& library) {
  LoadRuntime(library);
  handles_ = std::make_unique<Handles>();
  try {
    Ort::SessionOptions options;
    options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    handles_->session = Ort::Session(handles_->environment, file.c_str(), options);
  } catch (const Ort::Exception& exception) {
    ir::Refuse("ONNX Runtime cannot load '", file.string(), "': ", api::Summarize(exception));
  }
  const std::vector<std::string> names = handles_->session.GetInputNames();
  for (size_t i = 0; i < names.size(); ++i)
    inputs_.push_back(Describe(names[i], handles_->session.GetInputTypeInfo(i)));
}

Session::~Session() = default;

std::vector<NamedValue> Session::Run(const Feeds& feeds) const try {
  std::vector<const char*> input_names;
  std::vector<Ort::Value> inputs;
  for (const Argument& input : inputs_) {
    const auto found = feeds.find(input.name);
    ir::Require(found != feeds.end(), "the file has an input '", input.name, "' that the model lacks");
    if (found->second.isNone()) continue;
    input_names.push_back(input.name.c_str());
    inputs.push_back(ToRuntime(found->second));
  }
  const std::vector<std::string> names = handles_->session.GetOutputNames();
  std::vector<const char*> output_names(names.size());
  std::ranges::transform(names, output_names.begin(), &std::string::c_str);
  const std::vector<Ort::Value> values = handles_->session.Run(Ort::RunOptions(), input_names.data(), inputs.data(),
                                                               inputs.size(), output_names.data(), names.size());
  std::vector<NamedValue> outputs;
  outputs.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) outputs.push_back({names[i], FromRuntime(values[i])});
  return outputs;
} catch (const Ort::Exception& exception) {
  ir::Refuse("ONNX Runtime fails: ", api::Summarize(exception));
}

}  // namespace tsonnx::verify
