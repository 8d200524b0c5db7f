#include "lib/program/lower.h"

#include <algorithm>
#include <set>

#include "lib/aten/evaluate.h"
#include "lib/ir/dependencies.h"
#include "lib/ir/equivalence.h"
#include "lib/lowering/boundary.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/state_ports.h"

namespace tsonnx::program {
namespace {

using lowering::ModuleState;

// One walk, as the first call of the model or, with overrides, as a later one.
struct Trial {
  std::unique_ptr<ir::Model> model = std::make_unique<ir::Model>();
  lowering::Diagnostics diagnostics;
  std::vector<std::string> state;      // what the call carries over to the next
  Overrides static_state;              // the part of it that is left at a constant
  size_t in_place_state = 0;           // how much of it is the elements of tensors
  std::vector<ir::OriginPtr> writers;  // of each part of the state
  bool has_dropout = false;
  bool always_raises = false;
  bool has_widened = false;  // the plan of the state, so that it is not the last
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
               const LowerOptions& options, const Overrides& overrides, lowering::StatePlan* plan = nullptr) {
  Trial trial;
  lowering::Context context(
      *trial.model, aten::Evaluate,
      {options.default_dtype, program.interface().ran_in_eval_mode, options.on_symbolic, options.target});
  ModuleState state(context, options.weights);
  lowering::Boundary boundary(context, state);
  Walk walk{.context = context, .state = state, .registry = registry, .overrides = overrides};
  try {
    lowering::Values arguments = boundary.AddArguments(inputs.arguments, inputs.ranges);
    if (plan != nullptr) AddStateInputs(context, state, *plan);
    const lowering::Value result = program.Call(walk, std::move(arguments));
    context.builder().set_origin(nullptr);
    NameOutputs(*trial.model, inputs.arguments, boundary.SetResult(result), program.interface().output_names,
                options.output_names);
    boundary.ShowWrites(result, options.state != State::kRefused);
    WarnOfGuessedRanks(context);
    std::vector<ModuleState::Change> changes = state.CarriedState();
    std::erase_if(changes,
                  [&](const auto& change) { return program.interface().harmless_state.contains(change.name); });
    if (plan != nullptr && context.diagnostics().errors.empty()) {
      trial.has_widened = WidenState(context, changes, *plan);
      state.RequireSeparateState();
      if (!trial.has_widened) AddStateOutputs(context, changes, *plan);
      changes.clear();
    }
    boundary.FinishInputs();
    for (const ModuleState::Change& change : changes) {
      trial.state.push_back(change.name);
      trial.writers.push_back(change.writer);
      if (change.place == ModuleState::Place::kElements) ++trial.in_place_state;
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

ir::Diagnostic StateError(const std::string& name, const ir::OriginPtr& writer, State state) {
  const auto place = writer ? std::make_shared<const ir::Origin>("", writer->module_path, writer->locate) : nullptr;
  if (name.empty()) {
    return {.reason = "the model writes to a tensor that is a constant of its code, so each call would change the next",
            .hint = "write to a clone() of it, or call eval() on a norm that updates its statistics",
            .origin = place};
  }
  return {.reason = absl::StrCat("the model reads `", name,
                                 "` and leaves it changed for the next call, but an ONNX file keeps no state"),
          .hint = state == State::kRefused
                      ? "export with state=True or --state, which gives the file an input and an output for it"
                      : "pass it in as an argument, and return its new value",
          .origin = place};
}

// Each walk widens something, so real models settle in a few.
Trial WalkUntilStateSettles(const Program& program, const Inputs& inputs, const lowering::Registry& registry,
                            const LowerOptions& options) {
  constexpr int kMostWalks = 64;
  lowering::StatePlan plan;
  for (int walks = 0; walks < kMostWalks; ++walks) {
    Trial trial = WalkOnce(program, inputs, registry, options, {}, &plan);
    if (!trial.has_widened || !trial.diagnostics.errors.empty()) return trial;
  }
  ir::Refuse("the model's state does not settle on one form in ", kMostWalks, " calls");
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
  if (options.state == State::kKept && !trial.state.empty() && trial.diagnostics.errors.empty() &&
      std::ranges::count(trial.state, "") == 0) {
    trial = WalkUntilStateSettles(program, inputs, registry, options);
  }
  lowering::Diagnostics& found = trial.diagnostics;
  for (size_t i = found.errors.empty() ? 0 : trial.state.size(); i < trial.state.size(); ++i) {
    found.errors.push_back(StateError(trial.state[i], trial.writers[i], options.state));
  }
  return {.model = found.errors.empty() ? std::move(trial.model) : nullptr,
          .errors = WithoutRepeats(std::move(found.errors)),
          .warnings = WithoutRepeats(std::move(found.warnings)),
          .assumptions = WithoutRepeats(std::move(found.assumptions)),
          .has_dropout = trial.has_dropout,
          .always_raises = trial.always_raises};
}

}  // namespace tsonnx::program
