#include <torch/nn/module.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include "lib/api/convert.h"
#include "lib/program/failure.h"
#include "lib/trace/baked.h"
#include "lib/trace/traced_program.h"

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
  std::vector<at::Tensor> examples;
  for (const Input& input : inputs) {
    const c10::IValue& example = Access::ValueOf(input);
    ir::Require(example.isTensor() && !Access::IsConstant(input), "tracing takes only example tensors as inputs");
    examples.push_back(example.toTensor());
  }
  std::vector<program::Weight> weights;
  for (const auto& item : module.named_parameters()) weights.push_back({item.key(), *item, true});
  for (const auto& item : module.named_buffers()) weights.push_back({item.key(), *item, false});
  return trace::Trace(callable, examples, weights);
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
  driver::Job job = ToJob(
      std::make_shared<trace::TracedProgram>(Record(*module, in_eval_mode, options.inputs), in_eval_mode), options);
  job.add_symbolics = [own = job.add_symbolics, allow = options.allow_baked](lowering::Registry& registry) {
    trace::RegisterBakedValues(registry, allow);
    if (own) own(registry);
  };
  Model model = ExportJob(std::move(job), options);
  if (options.dynamic_axes.empty()) return model;
  const Report report = program::Check(Verify(model));
  if (!report.agrees() && report.verdict != Report::Verdict::kInconclusive) throw program::Failure(report.mismatches);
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
