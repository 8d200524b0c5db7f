#include <torch/nn/module.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include "lib/api/convert.h"
#include "lib/capture/traced_program.h"
#include "lib/capture/tracer.h"
#include "lib/program/failure.h"

namespace tsonnx {
namespace api {
namespace {

class EvalMode {
 public:
  explicit EvalMode(torch::nn::Module& root) {
    root.apply([this](torch::nn::Module& module) { flags_.emplace_back(&module, module.is_training()); });
    root.eval();
  }
  // Parents come first, since train() also sets the children.
  ~EvalMode() {
    for (const auto& [module, training] : flags_) module->train(training);
  }
  EvalMode(const EvalMode&) = delete;
  EvalMode& operator=(const EvalMode&) = delete;

 private:
  std::vector<std::pair<torch::nn::Module*, bool>> flags_;
};

torchscript::Script Record(const torch::nn::Module& module, const Callable& callable,
                           const std::vector<Input>& inputs) {
  const at::NoGradGuard no_grad;
  capture::Tracer tracer;
  std::vector<at::Tensor> arguments;
  for (const Input& input : inputs) {
    const c10::IValue& example = Access::ValueOf(input);
    ir::Require(example.isTensor() && !Access::IsConstant(input), "tracing takes only example tensors as inputs");
    arguments.push_back(tracer.AddInput(example));
  }
  for (const auto& item : module.named_parameters())
    tracer.AddAttribute(item.key(), *item, capture::Tracer::Role::kParameter);
  for (const auto& item : module.named_buffers())
    tracer.AddAttribute(item.key(), *item, capture::Tracer::Role::kBuffer);
  tracer.Start([&](const at::Tensor& read) { tracer.MarkBaked(read, "item", /*in_library=*/false); });
  tracer.Finish(callable(arguments));
  return tracer.script();
}

Model TraceAndExport(const std::shared_ptr<torch::nn::Module>& module, const Callable& callable,
                     const ExportOptions& options) {
  const auto is_training = [](const std::shared_ptr<torch::nn::Module>& part) { return part->is_training(); };
  const bool trains = options.mode == Mode::kTraining ||
                      (options.mode == Mode::kPreserve && std::ranges::any_of(module->modules(), is_training));
  ir::Require(!trains, "training mode is supported for TorchScript, not for code that tsonnx traces");
  const auto in_eval_mode = [module, callable](const std::vector<at::Tensor>& arguments) {
    const EvalMode eval_mode(*module);
    return callable(arguments);
  };
  const auto eager = [in_eval_mode](const std::vector<c10::IValue>& arguments) {
    std::vector<at::Tensor> tensors;
    for (const c10::IValue& argument : arguments) tensors.push_back(argument.toTensor());
    return c10::IValue(in_eval_mode(tensors));
  };
  Model model =
      ExportProgram(std::make_shared<capture::TracedProgram>(Record(*module, in_eval_mode, options.inputs),
                                                             capture::EagerCode{.run = eager}, options.allow_baked),
                    options);
  if (options.dynamic_axes.empty()) return model;
  const Report report = program::Check(Verify(model));
  if (!report.agrees()) throw program::Failure(report.mismatches);
  return model;
}

}  // namespace
}  // namespace api

absl::StatusOr<Model> Trace(const Callable& callable, const ExportOptions& options) {
  return Trace(std::make_shared<torch::nn::Module>(), callable, options);
}

absl::StatusOr<Model> Trace(const std::shared_ptr<torch::nn::Module>& module, const Callable& callable,
                            const ExportOptions& options) {
  return program::Catching([&] {
    ir::Require(module != nullptr && callable != nullptr, "the module or the callable is null");
    return api::TraceAndExport(module, callable, options);
  });
}

}  // namespace tsonnx
