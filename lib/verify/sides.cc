#include "lib/verify/sides.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "lib/api/failure.h"
#include "lib/api/undo_writes.h"
#include "lib/torchscript/training.h"

namespace tsonnx::verify {
namespace {

// A module of the same type and with the same tensors, whose attributes can be set without touching the original's.
c10::IValue InMode(const c10::IValue& value, Mode mode) {
  if (value.isList()) return value.toList().copy();
  if (value.isGenericDict()) return value.toGenericDict().copy();
  if (!value.isModule()) return value;
  const auto copy = value.toObject()->copy();
  for (size_t slot = 0; slot < copy->slots().size(); ++slot) {
    const c10::IValue& saved = copy->getSlot(slot);
    const bool is_flag = copy->type()->getAttributeName(slot) == "training";
    copy->setSlot(slot, is_flag ? torchscript::TrainingFlag(mode, saved == true) : InMode(saved, mode));
  }
  return copy;
}

// The two sides would drop different elements, so neither drops any.
api::Job WithoutDropout(api::Job job) {
  job.program.without_dropout = true;
  job.options.dump = nullptr;
  return job;
}

}  // namespace

c10::IValue RunInTorch(const api::Job& job, std::vector<c10::IValue> arguments) {
  const at::NoGradGuard no_grad;
  api::UndoWrites undo;
  for (const auto& [name, weight] : WeightsOf(job)) undo.Protect(weight.toTensor());
  // The copies are made before the writes are undone, since an output may be a view of a buffer.
  if (job.eager) return job.eager(std::move(arguments)).deepcopy();

  if (job.program.self) arguments.insert(arguments.begin(), InMode(job.program.self->_ivalue(), job.program.mode));
  const torch::jit::GraphOptimizerEnabledGuard as_written(false);
  const auto graph = torchscript::GraphInMode(job.has_dropout ? WithoutDropout(job).program : job.program);
  torch::jit::GraphFunction("reference", graph, nullptr).run(arguments);
  return (arguments.size() == 1 ? arguments.front() : c10::ivalue::Tuple::create(std::move(arguments))).deepcopy();
}

Feeds WeightsOf(const api::Job& job) {
  Feeds weights;
  if (!job.program.self) return weights;
  for (const auto& [name, value] : job.program.self->named_attributes()) {
    if (value.isTensor() && value.toTensor().defined()) weights[name] = value;
  }
  return weights;
}

std::unique_ptr<Session> OpenInRuntime(const Model& model, const std::filesystem::path& library) {
  std::string folder = std::filesystem::temp_directory_path() / "tsonnx-XXXXXX";
  ir::Require(mkdtemp(folder.data()) != nullptr, "cannot make the temporary folder '", folder, "'");
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  const std::filesystem::path file = std::filesystem::path(folder) / "model.onnx";
  const api::Job& job = api::Access::Impl(model).job;
  api::Check((job.has_dropout ? api::Run(WithoutDropout(job)) : model).Save(file));
  return std::make_unique<Session>(file, Session::Settings{.library = library});
}

}  // namespace tsonnx::verify
