#include "lib/program/lower.h"

#include <algorithm>
#include <set>

#include "lib/aten/evaluate.h"
#include "lib/ir/dependencies.h"
#include "lib/ir/equivalence.h"
#include "lib/lowering/boundary.h"
#include "lib/lowering/environment.h"

namespace tsonnx::program {
namespace {

using lowering::ModuleState;

// One walk, as the first call of the model or, with overrides, as a later one.
struct Trial {
  std::unique_ptr<ir::Model> model = std::make_unique<ir::Model>();
  lowering::Diagnostics diagnostics;
  std::vector<std::string> state;  // what the call carries over to the next
  Overrides static_state;          // the part of it that is left at a constant
  size_t in_place_state = 0;       // how much of it is the elements of tensors
  bool has_dropout = false;
  bool always_raises = false;
};

void WarnOfGuessedRanks(lowering::Context& context) {
  for (const ir::OutputDeclaration& output : context.builder().model().outputs) {
    if (!output.type.is_tensor() || output.type.shape) continue;
    Warn(context, absl::StrCat("the rank of output `", output.name,
                               "` is only known at run time, but ONNX demands one, so it is declared as ",
                               output.type.likely_rank));
  }
}

bool IsStatic(const lowering::Value& value) {
  const auto* number = value.get_if<lowering::Scalar>();
  return value.is<lowering::None>() || value.is<std::string>() || (number != nullptr && number->known());
}

Trial WalkOnce(const Program& program, const Inputs& inputs, const lowering::Registry& registry,
               const LowerOptions& options, const Overrides& overrides) {
  Trial trial;
  lowering::Context context(*trial.model, aten::Evaluate,
                            {options.default_dtype, program.interface().ran_in_eval_mode, options.on_symbolic});
  ModuleState state(context, options.weights);
  lowering::Boundary boundary(context, state);
  Walk walk{.context = context, .state = state, .registry = registry, .overrides = overrides};
  try {
    const lowering::Value result = program.Call(walk, boundary.AddArguments(inputs.arguments, inputs.ranges));
    context.builder().set_origin(nullptr);
    NameOutputs(*trial.model, inputs.arguments, boundary.SetResult(result), program.interface().output_names,
                options.output_names);
    WarnOfGuessedRanks(context);
    for (const ModuleState::Change& change : state.CarriedState()) {
      if (program.interface().harmless_state.contains(change.name)) continue;
      trial.state.push_back(change.name);
      if (change.in_place) ++trial.in_place_state;
      if (IsStatic(change.value)) trial.static_state[change.name] = change.value;
    }
  } catch (const lowering::Raised& raised) {
    trial.always_raises = context.diagnostics().errors.empty();
    context.Report(
        ir::Refusal({.reason = absl::StrCat("the model raises for these inputs: ", raised.diagnostic().reason),
                     .origin = raised.diagnostic().origin}));
  } catch (const ir::Refusal& refusal) {
    context.Report(refusal);
  }
  trial.diagnostics = std::move(context.diagnostics());
  trial.has_dropout = walk.has_dropout;
  return trial;
}

// Whether what a call leaves changed cannot show in the results of the next.
bool StateIsHarmless(const Trial& first, const Program& program, const Inputs& inputs,
                     const lowering::Registry& registry, LowerOptions options) {
  // Flags, such as "has warned": the second call does the same as the first, and changes nothing more.
  if (first.state.size() == first.static_state.size()) {
    const Trial second = WalkOnce(program, inputs, registry, options, first.static_state);
    return second.state.empty() && second.diagnostics.errors.empty() &&
           ir::Equivalent(first.model->main, second.model->main);
  }
  // Statistics, such as num_batches_tracked: when they are inputs, no output depends on them.
  if (first.state.size() != first.in_place_state) return false;
  options.weights = lowering::Weights::kInputs;
  const Trial open = WalkOnce(program, inputs, registry, options, {});
  const auto needed = ir::Dependencies(open.model->main);
  return open.diagnostics.errors.empty() && open.state.size() == open.in_place_state &&
         std::ranges::all_of(open.state, [&](const std::string& name) {
           const auto input = std::ranges::find(open.model->main.inputs, name, &ir::Value::name);
           return input != open.model->main.inputs.end() && !needed.contains(*input);
         });
}

ir::Diagnostic StateError(const std::string& name) {
  if (name.empty()) {
    return {.reason = "the model writes to a tensor that is a constant of its code, so each call would change the next",
            .hint = "write to a clone() of it"};
  }
  return {.reason = absl::StrCat("the model reads `", name,
                                 "` and leaves it changed for the next call, but an ONNX file keeps no state"),
          .hint = "pass it in as an argument, and return its new value"};
}

// One line of source that fails alike in many layers, or on many trips of an unrolled loop, is told of once.
std::vector<ir::Diagnostic> WithoutRepeats(std::vector<ir::Diagnostic> diagnostics) {
  std::set<std::tuple<std::string, std::string, std::string, int>> seen;
  std::erase_if(diagnostics, [&](const ir::Diagnostic& diagnostic) {
    const ir::SourceLine source = diagnostic.origin ? diagnostic.origin->source() : ir::SourceLine{};
    return !seen.emplace(diagnostic.reason, diagnostic.origin ? diagnostic.origin->op : "", source.file, source.line)
                .second;
  });
  return diagnostics;
}

}  // namespace

Lowered Lower(const Program& program, const Inputs& inputs, const lowering::Registry& registry,
              const LowerOptions& options) {
  Trial trial = WalkOnce(program, inputs, registry, options, {});
  if (!trial.state.empty() && StateIsHarmless(trial, program, inputs, registry, options)) trial.state.clear();
  lowering::Diagnostics& found = trial.diagnostics;
  if (found.errors.empty()) std::ranges::transform(trial.state, std::back_inserter(found.errors), StateError);
  return {.model = found.errors.empty() ? std::move(trial.model) : nullptr,
          .errors = WithoutRepeats(std::move(found.errors)),
          .warnings = WithoutRepeats(std::move(found.warnings)),
          .assumptions = WithoutRepeats(std::move(found.assumptions)),
          .has_dropout = trial.has_dropout,
          .always_raises = trial.always_raises};
}

}  // namespace tsonnx::program
