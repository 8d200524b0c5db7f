#include <onnx/defs/schema.h>
#include <torch/csrc/jit/ir/ir.h>
#include <tsonnx/export.h>

#include <optional>
#include <set>

#include "absl/strings/str_join.h"
#include "lib/api/arguments.h"
#include "lib/api/baked.h"
#include "lib/api/extensions.h"
#include "lib/api/failure.h"
#include "lib/api/fixed_axes.h"
#include "lib/api/job.h"
#include "lib/api/names.h"
#include "lib/eval/evaluate.h"
#include "lib/ir/equivalence.h"
#include "lib/ir/own_thread.h"
#include "lib/serialize/serialize.h"
#include "lib/verify/branches.h"
#include "passes/equal_axes.h"
#include "passes/pipeline.h"
#include "symbolics/common/families.h"

namespace tsonnx {
namespace api {
namespace {

constexpr int kOldestOpset = 11;

void CheckOpset(int opset, std::vector<ir::Diagnostic>& warnings) {
  const int newest_known = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
  ir::Require(opset >= kOldestOpset && opset <= newest_known, "opset ", opset, " is not supported: choose one from ",
              kOldestOpset, " to ", ir::kModernOpset);
  if (opset > ir::kModernOpset) {
    warnings.push_back({.reason = absl::StrCat("opset ", opset, " is newer than ", ir::kModernOpset,
                                               ", the newest that tsonnx is tested with")});
  }
}

lowering::Weights WeightsOf(const ExportOptions& options) {
  if (!options.export_params) return lowering::Weights::kInputs;
  return options.keep_initializers_as_inputs ? lowering::Weights::kInputsWithDefaults : lowering::Weights::kConstants;
}

torchscript::LowerOptions LowerOptionsFor(Job& job) {
  return {.outputs = {.names = NameOutputs(job.program.arguments, job.default_output_names, job.options.output_names)},
          .weights = WeightsOf(job.options),
          .default_dtype = FromScalarType(c10::get_default_dtype_as_scalartype())};
}

torchscript::Lowered Lower(Job& job, OnSizeBranch on_size_branch) {
  const ExportOptions& options = job.options;
  torchscript::Lowered lowered =
      torchscript::Lower(job.program, RegistryFor(job, std::move(on_size_branch)), LowerOptionsFor(job));
  if (!lowered.errors.empty()) throw Failure(Publish(lowered.errors));
  NameOutputAxes(*lowered.model, NameAxes(job.program.arguments, options.dynamic_axes), options.output_names.size());
  return lowered;
}

// torch.onnx.export takes such an axis in dynamic_axes, so there it is only a warning.
void CheckAxes(const ir::Model& model, const ExportOptions& options, std::vector<ir::Diagnostic>& warnings) {
  const std::vector<ir::Diagnostic> fixed = FixedAxes(model.main);
  if (!fixed.empty() && options.dynamic_axes.empty()) throw Failure(Publish(fixed));
  warnings.insert(warnings.end(), fixed.begin(), fixed.end());
}

void Rewrite(ir::Model& model, const ExportOptions& options, bool dumps = true) {
  const auto dump = [&](std::string_view stage, const ir::Model& current) {
    if (dumps && options.dump) options.dump(stage, serialize::ToText(current));
  };
  dump("lowering", model);
  for (const custom::Pass& pass : options.passes) {
    RunCustomPass(model, pass);
    dump("custom", model);
  }
  passes::RunPipeline(model, {.opset = options.opset,
                              .optimize = options.optimize,
                              .fold_weights = options.fold_weights,
                              .stft_as_convolution = options.stft_as_convolution,
                              .evaluator = eval::Evaluate,
                              .after_pass = dump});
}

// Whether the finished graph may be wrong where axes with one name differ. It is not if it comes out the same with
// every axis named apart: each operator then takes the sizes that it is given, or fails as PyTorch's does.
bool ReliesOnEqualAxes(Job& job, const ir::Model& model, size_t lowering_warnings) {
  constexpr size_t kMaxNodes = 1000;  // among more, a check costs less than a second conversion
  if (model.main.nodes.size() > kMaxNodes) return true;
  torchscript::Program program = job.program;
  SeparateAxes(program.arguments);
  bool bakes_a_branch = false;
  const lowering::Registry registry = RegistryFor(job, [&](const auto&... /*branch*/) { bakes_a_branch = true; });
  const torchscript::Lowered apart = torchscript::Lower(program, registry, LowerOptionsFor(job));
  if (!apart.model || bakes_a_branch || apart.warnings.size() > lowering_warnings) return true;
  try {
    Rewrite(*apart.model, job.options, /*dumps=*/false);
  } catch (const ir::Refusal&) {
    return true;
  }
  return !ir::Equivalent(model.main, apart.model->main);
}

// Only where they are made. A reason may quote the model's attributes, which freezing turns into constants of the code.
void RecordAssumptions(ir::Model& model, const std::vector<Diagnostic>& assumptions) {
  std::set<std::string> places;
  for (const Diagnostic& assumption : assumptions) {
    places.insert(absl::StrCat(assumption.op.empty() ? "the trace" : assumption.op,
                               assumption.module_path.empty() ? "" : " in ", assumption.module_path));
  }
  if (!places.empty()) model.metadata["tsonnx.assumptions"] = absl::StrJoin(places, "\n");
}

}  // namespace

lowering::Registry RegistryFor(const Job& job, OnSizeBranch on_size_branch) {
  lowering::Registry registry = symbolics::BuiltinRegistry();
  if (job.program.python_trace) RegisterBakedValues(registry, job.options.allow_baked, std::move(on_size_branch));
  RegisterCustomSymbolics(registry, job.options.symbolics);
  return registry;
}

Model Run(Job job) {
  const ExportOptions& options = job.options;
  std::vector<ir::Diagnostic> warnings;
  CheckOpset(options.opset, warnings);
  DeclareInputs(job);
  verify::BranchCheck branches(job);
  torchscript::Lowered lowered = Lower(job, job.retrace ? branches.Listener() : nullptr);
  job.has_dropout = lowered.has_dropout && !job.eager;
  CheckAxes(*lowered.model, options, warnings);
  verify::BranchCheck::Findings findings = std::move(branches).Finish();
  std::ranges::move(lowered.warnings, std::back_inserter(warnings));
  std::ranges::move(findings.warnings, std::back_inserter(warnings));
  std::ranges::move(findings.assumptions, std::back_inserter(lowered.assumptions));
  std::vector<Diagnostic> assumptions = Publish(lowered.assumptions);

  ir::Model& model = *lowered.model;
  model.custom_opsets = options.custom_opsets;
  RecordAssumptions(model, assumptions);
  Rewrite(model, options);
  if (passes::SharesAxisNames(model) && ReliesOnEqualAxes(job, model, lowered.warnings.size())) {
    passes::CheckEqualAxes(model);
  }
  try {
    serialize::CheckStrictly(model);
  } catch (const ir::Refusal& refusal) {
    if (options.strict) throw;
    warnings.push_back(refusal.diagnostic());
  }
  return Access::Wrap<Model>(std::make_shared<Access::ModelImpl>(std::move(job), std::move(lowered.model),
                                                                 Publish(warnings), std::move(assumptions),
                                                                 std::move(findings.wrong_sizes)));
}

Model RunApart(Job job) {
  const ExportOptions& options = job.options;
  if (job.retrace || options.dump || !options.symbolics.empty() || !options.passes.empty()) return Run(std::move(job));
  std::optional<Model> model;
  ir::RunOnOwnThread([&] { model = Run(std::move(job)); });
  return std::move(model).value();
}

}  // namespace api

absl::StatusOr<Model> Export(const torch::jit::Module& module, const ExportOptions& options) {
  return api::Catching([&] { return api::Run(api::JobForModule(module, options)); });
}

absl::StatusOr<Model> Export(const std::shared_ptr<torch::jit::Graph>& graph, const ExportOptions& options) {
  return api::Catching([&] {
    ir::Require(graph != nullptr, "the graph is null");
    return api::Run({.program = {.graph = graph, .mode = options.mode}, .options = options});
  });
}

absl::StatusOr<Model> Export(const std::filesystem::path& archive, const ExportOptions& options) {
  return api::Catching([&] { return api::RunApart(api::JobForArchive(archive, options)); });
}

}  // namespace tsonnx
