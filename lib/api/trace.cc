#include <torch/nn/module.h>
#include <tsonnx/export.h>

#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "lib/api/convert.h"
#include "lib/capture/capture.h"
#include "lib/program/failure.h"
#include "lib/torchscript/script_program.h"
#include "lib/trace/native_code.h"

namespace tsonnx {
namespace api {
namespace {

using ModulePtr = std::shared_ptr<torch::nn::Module>;

// Any two modules may share a part, whose mode and buffers a traced call changes for a while.
std::unique_lock<std::recursive_mutex> LockModules() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

std::unique_lock<std::recursive_mutex> LockNothing() { return {}; }

Callable InEvalMode(const ModulePtr& root, const Callable& callable) {
  return [root, callable](const std::vector<at::Tensor>& arguments) {
    std::vector<std::pair<ModulePtr, bool>> flags;
    for (const ModulePtr& module : root->modules()) flags.emplace_back(module, module->is_training());
    // Parents come first, since train() also sets the children.
    const absl::Cleanup restore = [&] {
      for (const auto& [module, training] : flags) module->train(training);
    };
    root->eval();
    return callable(arguments);
  };
}

capture::Arguments ExamplesIn(const ExportOptions& options) {
  capture::Arguments examples;
  for (const Input& input : options.inputs) {
    examples.push_back(Access::ValueOf(input));
    ir::Require(examples.back().isTensor() && !Access::IsConstant(input),
                "tracing takes only example tensors as inputs");
  }
  return examples;
}

bool Trains(const ModulePtr& root) {
  const auto lock = LockModules();
  return std::ranges::any_of(root->modules(), &torch::nn::Module::is_training);
}

Model TraceAndExport(const Callable& callable, const std::vector<tape::Attribute>& weights, trace::Lock lock,
                     const ExportOptions& options) {
  ir::Require(callable != nullptr, "the callable is null");
  ir::Require(options.mode != Mode::kTraining,
              "training mode is supported for TorchScript, not for code that tsonnx traces");
  driver::Job job = ToJob(nullptr, options);
  // Verifying calls the code too, and has a progress of its own.
  const auto progress = std::make_shared<decltype(job.progress)>(job.progress);
  const absl::Cleanup stop_reporting = [&] { *progress = nullptr; };
  const auto reporting = [progress, callable](const std::vector<at::Tensor>& arguments) {
    if (*progress) (*progress)("recording");
    return callable(arguments);
  };
  ir::Require(!options.state,
              "state is supported for archives and script modules, not for C++ code that tsonnx traces");
  if (!options.cut_at.empty())
    ir::RefuseWithHint("a trace cannot see where a C++ module ends", "return that module's result from the callable");
  trace::RecordedCode recorded = trace::RecordExample(reporting, ExamplesIn(options), weights, lock);
  DeclareInputs(recorded.code.interface, job.declaration);  // whose refusals are invalid arguments
  job.program = program::FailingAs(absl::StatusCode::kUnimplemented, [&] {
    return Capture(recorded.code, std::move(recorded.example), job.declaration, *RegistryOf(job), job.weights,
                   options.allow_baked);
  });
  return ExportJob(std::move(job), options);
}

}  // namespace
}  // namespace api

absl::StatusOr<Model> Trace(const Callable& callable, const ExportOptions& options) {
  return program::Catching([&] { return api::TraceAndExport(callable, {}, api::LockNothing, options); });
}

absl::StatusOr<Model> Trace(const std::shared_ptr<torch::nn::Module>& module, const Callable& callable,
                            const ExportOptions& options) {
  return program::Catching([&] {
    ir::Require(module != nullptr && callable != nullptr, "the module or the callable is null");
    ir::Require(options.mode != Mode::kPreserve || !api::Trains(module),
                "training mode is supported for TorchScript, not for code that tsonnx traces");
    using enum tape::Attribute::Role;
    std::vector<tape::Attribute> weights;
    for (const auto& item : module->named_parameters()) {
      if (item->defined()) weights.push_back({item.key(), *item, kParameter});
    }
    for (const auto& item : module->named_buffers()) {
      if (item->defined()) weights.push_back({item.key(), *item, kBuffer});
    }
    return api::TraceAndExport(api::InEvalMode(module, callable), weights, api::LockModules, options);
  });
}

c10::IValue CallScript(const torch::jit::Module& module, std::vector<c10::IValue> arguments,
                       const std::string& method) {
  trace::Recorder* recorder = trace::Recorder::Listening();
  if (recorder == nullptr) return module.get_method(method)(std::move(arguments));
  const torchscript::Script script = ScriptOf(module, method, Mode::kUnspecified, torchscript::Hooks::kLeftOut);
  arguments.insert(arguments.begin(), module._ivalue());
  script.schema->checkAndNormalizeInputs(arguments);
  arguments.erase(arguments.begin());
  return recorder->CallScript(script, std::move(arguments));
}

}  // namespace tsonnx
