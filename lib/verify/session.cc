#include "lib/verify/session.h"

#include <ATen/ATen.h>
#include <dlfcn.h>
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/errors.h"
#include "lib/program/input_spec.h"
#include "lib/serialize/save.h"

namespace tsonnx::verify {
namespace {

using lowering::Argument;

// The minor version of 1.22, the oldest runtime that tsonnx supports. The header that this is compiled with may be
// newer, so each call below must be one that this version has.
constexpr uint32_t kOldestRuntime = 22;

const OrtApi& LoadRuntime(std::filesystem::path library) {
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
  const OrtApi* functions = base->GetApi(kOldestRuntime);
  if (functions == nullptr) {
    ir::RefuseWithHint(absl::StrCat("cannot verify with ONNX Runtime ", base->GetVersionString(), " ('",
                                    library.string(), "'): tsonnx supports 1.", kOldestRuntime, " and later"),
                       "upgrade it, or set TSONNX_ONNXRUNTIME to a newer libonnxruntime.so");
  }
  return *functions;
}

// The first library that loads serves the whole process, and is never unloaded.
const Ort::Env& Environment(const std::filesystem::path& library) {
  static std::mutex mutex;
  static const Ort::Env* environment = nullptr;
  const std::scoped_lock lock(mutex);
  if (environment != nullptr) {
    LoadRuntime(library);  // a library that cannot serve is an error all the same
    return *environment;
  }
  // The runtime reports to its makers as it starts, before any call can turn that off.
  constexpr const char* kNoTelemetry = "ORT_DISABLE_TELEMETRY";
  const bool was_set = std::getenv(kNoTelemetry) != nullptr;
  setenv(kNoTelemetry, "1", /*replace=*/0);
  const absl::Cleanup restore = [&] {
    if (!was_set) unsetenv(kNoTelemetry);
  };
  Ort::InitApi(&LoadRuntime(library));
  environment = &(new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "tsonnx"))->DisableTelemetryEvents();
  return *environment;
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
    const std::string axis(*names[i] != '\0' ? names[i] : program::kUnnamedAxis);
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
  const auto type = static_cast<ONNXTensorElementDataType>(ir::OnnxCode(aten::FromAten(tensor.scalar_type())));
  Ort::Value result =
      Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), tensor.sizes().data(), tensor.sizes().size(), type);
  if (tensor.numel() > 0) std::memcpy(result.GetTensorMutableRawData(), tensor.const_data_ptr(), tensor.nbytes());
  return result;
}

c10::IValue FromRuntime(Ort::Value value) {
  if (value == nullptr || !value.HasValue()) return {};
  if (!value.IsTensor()) {
    std::vector<at::Tensor> items;
    for (int i = 0, count = static_cast<int>(value.GetCount()); i < count; ++i) {
      items.push_back(FromRuntime(value.GetValue(i, Ort::AllocatorWithDefaultOptions())).toTensor());
    }
    return items;
  }
  const auto type = value.GetTensorTypeAndShapeInfo();
  const at::Tensor tensor = at::empty(type.GetShape(), aten::ToAten(ir::FromOnnxCode(type.GetElementType())));
  if (tensor.numel() > 0) std::memcpy(tensor.mutable_data_ptr(), value.GetTensorMutableRawData(), tensor.nbytes());
  return tensor;
}

}  // namespace

struct Session::Handles {
  Ort::Session session{nullptr};
};

Session::Session(const std::filesystem::path& file, const Settings& settings) {
  Open(absl::StrCat("'", file.string(), "'"), settings, file.c_str());
}

Session::Session(std::span<const char> model, const Settings& settings) {
  Open("the model", settings, model.data(), model.size());
}

template <typename... Source>
void Session::Open(const std::string& name, const Settings& settings, const Source&... source) {
  const Ort::Env& environment = Environment(settings.library);
  handles_ = std::make_unique<Handles>();
  try {
    Ort::SessionOptions options;
    options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL).SetIntraOpNumThreads(settings.threads);
    if (!settings.optimize) options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
    if (settings.exact_integer_sums) options.AddConfigEntry("session.x64quantprecision", "1");
    for (const std::filesystem::path& library : settings.operator_libraries) {
      options.RegisterCustomOpsLibrary(
          (std::filesystem::exists(library) ? std::filesystem::absolute(library) : library).c_str());
    }
    handles_->session = Ort::Session(environment, source..., options);
  } catch (const Ort::Exception& exception) {
    ir::Refuse("ONNX Runtime cannot load ", name, ": ", aten::Summarize(exception));
  }
  const std::vector<std::string> names = handles_->session.GetInputNames();
  for (size_t i = 0; i < names.size(); ++i)
    inputs_.push_back(Describe(names[i], handles_->session.GetInputTypeInfo(i)));
}

Session::~Session() = default;

std::string Session::Metadata(const char* key) const {
  const Ort::AllocatedStringPtr value =
      handles_->session.GetModelMetadata().LookupCustomMetadataMapAllocated(key, Ort::AllocatorWithDefaultOptions());
  return value != nullptr ? value.get() : "";
}

std::vector<program::NamedValue> Session::Run(const program::Feeds& feeds) const try {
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
  std::vector<Ort::Value> values = handles_->session.Run(Ort::RunOptions(), input_names.data(), inputs.data(),
                                                         inputs.size(), output_names.data(), names.size());
  std::vector<program::NamedValue> outputs;
  outputs.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) outputs.push_back({names[i], FromRuntime(std::move(values[i]))});
  return outputs;
} catch (const Ort::Exception& exception) {
  ir::Refuse("ONNX Runtime cannot run the file: ", aten::Summarize(exception));
}

std::unique_ptr<Session> OpenInRuntime(const ir::Model& model, const Session::Settings& settings) {
  std::string folder = std::filesystem::temp_directory_path() / "tsonnx-XXXXXX";
  ir::Require(mkdtemp(folder.data()) != nullptr, "cannot make the temporary folder '", folder, "'");
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  const std::filesystem::path file = std::filesystem::path(folder) / "model.onnx";
  serialize::Save(model, file);
  return std::make_unique<Session>(file, settings);
}

}  // namespace tsonnx::verify
