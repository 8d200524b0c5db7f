#include "lib/driver/job.h"

#include <set>

#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/evaluate.h"
#include "lib/driver/fixed_axes.h"
#include "lib/driver/outputs.h"
#include "lib/ir/equivalence.h"
#include "lib/ir/other_core.h"
#include "lib/program/failure.h"
#include "lib/program/lower.h"
#include "lib/serialize/serialize.h"
#include "lib/serialize/summary.h"
#include "lib/target/support.h"
#include "passes/legalize/legalize.h"
#include "passes/pipeline.h"
#include "passes/prepare/equal_axes.h"
#include "symbolics/builtin/families.h"

namespace tsonnx::driver {
namespace {

using program::Failure;
using program::Publish;

constexpr int kOldestOpset = 11;

void CheckOpset(int opset, std::vector<ir::Diagnostic>& warnings) {
  ir::Require(opset >= kOldestOpset && opset <= target::NewestOpset(), "opset ", opset,
              " is not supported: choose one from ", kOldestOpset, " to ", target::NewestOpset());
  if (opset > ir::kModernOpset) {
    warnings.push_back({.reason = absl::StrCat("opset ", opset, " is newer than ", ir::kModernOpset,
                                               ", the newest that tsonnx is tested with")});
  }
}

// torch.onnx.export takes such an axis in dynamic_axes, and torch.export may leave one, so there it is a warning.
void CheckAxes(const ir::Model& model, const Job& job, std::vector<ir::Diagnostic>& warnings) {
  const std::vector<ir::Diagnostic> fixed = FixedAxes(model.main);
  const bool is_lenient = job.program->interface().program_inputs || !job.declaration.dynamic_axes.empty() ||
                          !job.declaration.axes_in_order.empty();
  if (!fixed.empty() && !is_lenient) throw Failure(Publish(fixed));
  warnings.insert(warnings.end(), fixed.begin(), fixed.end());
}

std::string ShrinkingOf(const passes::Options& options) {
  std::vector<std::string> kinds;
  if (options.float16) kinds.emplace_back("float16");
  if (options.weight_bits != 0) kinds.push_back(absl::StrCat("int", options.weight_bits));
  return absl::StrJoin(kinds, ",");
}

std::string InterfaceOf(const ir::Model& model) {
  std::string text;
  for (const ir::Value* input : model.main.inputs) absl::StrAppend(&text, input->name, input->type.ToString(), ",");
  for (const ir::OutputDeclaration& output : model.outputs)
    absl::StrAppend(&text, output.name, output.type.ToString(), ";");
  return text;
}

bool ChangesInterface(ir::Model& model, const std::function<void(ir::Model&)>& pass) {
  const std::string before = InterfaceOf(model);
  pass(model);
  return InterfaceOf(model) != before;
}

// Says whether the user's passes have changed the inputs or the outputs.
bool RunPasses(ir::Model& model, const Job& job, bool dumps) {
  passes::Options options = job.passes;
  options.evaluator = [&](const ir::Node& node) {
    if (job.progress) job.progress("rewriting");
    return aten::Evaluate(node);
  };
  options.after_pass = [&](std::string_view stage, const ir::Model& current) {
    if (job.progress) job.progress("rewriting");
    if (dumps && job.dump) job.dump(stage, serialize::ToText(current));
  };
  options.after_pass("lowering", model);
  bool has_changed = false;
  for (const auto& pass : job.first_passes) {
    has_changed |= ChangesInterface(model, pass);
    options.after_pass("custom", model);
  }
  program::FailingAs(absl::StatusCode::kUnimplemented, [&] { passes::RunPipeline(model, options); });
  return has_changed;
}

std::shared_future<serialize::Summary> Check(const ir::Model& model, const Job& job,
                                             std::vector<ir::Diagnostic>& warnings) {
  if (job.progress) job.progress("checking");
  const bool has_custom_code = job.add_symbolics || !job.first_passes.empty() || !job.last_passes.empty();
  const bool is_left_running = job.checks_while_saving && job.strict && !has_custom_code;
  const auto check = [&model, has_custom_code, faults = job.strict ? nullptr : &warnings] {
    try {
      return serialize::CheckStrictly(model);
    } catch (const ir::Refusal& refusal) {
      if (faults == nullptr) {
        throw Failure({Publish(refusal.diagnostic())},
                      has_custom_code ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kInternal);
      }
      faults->push_back(refusal.diagnostic());
    }
    return serialize::Summarize(model);
  };
  if (is_left_running) return ir::OnOtherCore(check);
  std::promise<serialize::Summary> checked;
  checked.set_value(check());
  return checked.get_future();
}

// Whether the finished graph may be wrong where axes differ from what their names say. It is not if it comes out the
// same with every axis named apart: each operator then takes the sizes that it is given, or fails as PyTorch's does.
bool ReliesOnEqualAxes(const Job& job, program::Inputs inputs, const program::Lowered& finished) {
  constexpr size_t kMaxNodes = 1000;  // among more, a check costs less than a second conversion
  if (job.program->interface().relies_on_related_axes || finished.model->main.nodes.size() > kMaxNodes) return true;
  inputs.ranges = program::SeparateAxes(inputs.arguments, inputs.ranges);
  const program::Lowered apart = LowerJob(job, inputs);
  if (!apart.model || apart.warnings.size() > finished.warnings.size()) return true;
  try {
    RunPasses(*apart.model, job, /*dumps=*/false);
  } catch (const ir::Refusal&) {
    return true;
  } catch (const Failure&) {
    return true;
  }
  return !ir::Equivalent(finished.model->main, apart.model->main);
}

// Only where they are made. A reason may quote the model's attributes, which freezing turns into constants of the code.
void RecordAssumptions(ir::Model& model, const std::vector<Diagnostic>& assumptions) {
  std::set<std::string> places;
  for (const Diagnostic& assumption : assumptions) {
    if (assumption.op == program::kCapturedBy) {
      places.insert(absl::StrCat(assumption.op, ": ", assumption.reason));
      continue;
    }
    places.insert(absl::StrCat(assumption.op.empty() ? "a check" : assumption.op,
                               assumption.module_path.empty() ? "" : " in ", assumption.module_path));
  }
  if (!places.empty()) model.metadata[serialize::kAssumptionsKey] = absl::StrJoin(places, "\n");
}

}  // namespace

std::shared_ptr<const lowering::Registry> RegistryOf(const Job& job) {
  return symbolics::BuiltinRegistry(job.add_symbolics);
}

program::Lowered LowerJob(const Job& job, const program::Inputs& inputs) {
  std::function<void(const lowering::Registration&)> on_symbolic;
  if (job.progress) on_symbolic = [&](const lowering::Registration&) { job.progress("lowering"); };
  return Lower(*job.program, inputs, *RegistryOf(job),
               {.output_names = job.declaration.output_names,
                .weights = job.weights,
                .default_dtype = aten::FromAten(c10::get_default_dtype_as_scalartype()),
                .on_symbolic = on_symbolic,
                .target = job.passes.target,
                .state = job.state});
}

Exported Run(const Job& job) {
  std::vector<ir::Diagnostic> warnings;
  CheckOpset(job.passes.opset, warnings);
  for (const auto& [key, value] : job.metadata) {
    ir::Require(!key.empty() && !key.starts_with("tsonnx."), "the metadata key '", key,
                "' is empty, or one of tsonnx's own");
    ir::Require(serialize::IsUtf8(key) && serialize::IsUtf8(value), "the metadata '", key, "' is not UTF-8");
  }
  program::Inputs inputs = DeclareInputs(job.program->interface(), job.declaration);
  program::Lowered lowered = LowerJob(job, inputs);
  if (!lowered.errors.empty()) throw Failure(Publish(lowered.errors), absl::StatusCode::kUnimplemented);

  ir::Model& model = *lowered.model;
  std::ranges::move(program::NameOutputAxes(model, inputs.other_axes), std::back_inserter(warnings));
  model.first_state.insert(job.first_state.begin(), job.first_state.end());
  CheckAxes(model, job, warnings);
  std::ranges::copy(lowered.warnings, std::back_inserter(warnings));
  std::vector<Diagnostic> assumptions = Publish(lowered.assumptions);
  RecordAssumptions(model, assumptions);
  if (std::string ranges = program::RangesToText(inputs.arguments, inputs.ranges); !ranges.empty()) {
    model.metadata[program::kRangesKey] = std::move(ranges);
  }
  if (std::string shrinking = ShrinkingOf(job.passes); !shrinking.empty())
    model.metadata[kShrinkingKey] = std::move(shrinking);
  model.metadata.insert(job.metadata.begin(), job.metadata.end());
  for (const auto& [domain, version] : job.custom_opsets) model.custom_opsets[domain] = version;

  bool has_rewritten_interface = RunPasses(model, job, /*dumps=*/true);
  const bool checks_axes = program::HasRelatedAxes(inputs.arguments) && ReliesOnEqualAxes(job, inputs, lowered);
  if (checks_axes) passes::CheckEqualAxes(model, job.passes);
  if (!job.outputs.empty() && !ChooseOutputs(model, job.outputs) && checks_axes)
    passes::CheckEqualAxes(model, job.passes);
  program::FailingAs(absl::StatusCode::kUnimplemented, [&] { passes::RequireTargetOperators(model, job.passes); });
  for (const auto& pass : job.last_passes) {
    has_rewritten_interface |= ChangesInterface(model, pass);
    if (job.dump) job.dump("custom", serialize::ToText(model));
  }
  std::shared_future<serialize::Summary> summary = Check(model, job, warnings);
  if (job.passes.target.Lacks("Identity") && summary.get().operators.contains("Identity")) {
    program::FailingAs(absl::StatusCode::kUnimplemented, [&] {
      job.passes.target.Refuse("has no Identity, which an output needs that is an input, a constant or another output");
    });
  }
  return {.graph = std::move(lowered.model),
          .summary = std::move(summary),
          .inputs = std::move(inputs),
          .warnings = Publish(warnings),
          .assumptions = std::move(assumptions),
          .has_dropout = lowered.has_dropout,
          .has_rewritten_interface = has_rewritten_interface};
}

}  // namespace tsonnx::driver
