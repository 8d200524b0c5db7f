#include "lib/torchscript/lower.h"

#include <algorithm>
#include <set>

#include "lib/eval/evaluate.h"
#include "lib/ir/dependencies.h"
#include "lib/ir/equivalence.h"
#include "lib/lowering/boundary.h"
#include "lib/lowering/environment.h"
#include "lib/torchscript/training.h"
#include "lib/torchscript/walker.h"

namespace tsonnx::torchscript {
namespace {

using lowering::ModuleState;
using lowering::Values;

// One walk, as the first call of the model or, with overrides, as a later one.
struct Walk {
  std::unique_ptr<ir::Model> model = std::make_unique<ir::Model>();
  lowering::Diagnostics diagnostics;
  std::vector<std::string> state;  // what the call carries over to the next
  Overrides static_state;          // the part of it that is left at a constant
  size_t in_place_state = 0;       // how much of it is the elements of tensors
  bool has_dropout = false;
};

Values BindArguments(const Program& program, lowering::Boundary& boundary, Attributes& attributes) {
  Values values;
  if (program.self) values.push_back(attributes.Root(*program.self));
  const size_t first = values.size();
  const auto inputs = program.graph->inputs();
  const auto wrong_count = [&] {
    ir::Refuse("the model takes ", inputs.size() - first, inputs.size() - first == 1 ? " argument" : " arguments",
               ", but ", program.arguments.size(), program.arguments.size() == 1 ? " was" : " were", " given");
  };
  if (first + program.arguments.size() > inputs.size()) wrong_count();
  for (size_t i = first; i < inputs.size(); ++i) {
    const c10::Argument* declared = program.schema != nullptr ? &program.schema->arguments().at(i) : nullptr;
    if (i - first < program.arguments.size()) {
      const std::string name = declared != nullptr         ? declared->name()
                               : inputs[i]->hasDebugName() ? inputs[i]->debugNameBase()
                                                           : "input";
      values.push_back(boundary.AddArgument(program.arguments[i - first], name));
    } else {
      if (declared == nullptr || !declared->default_value()) wrong_count();
      values.push_back(attributes.Constant(*declared->default_value()));
    }
  }
  return values;
}

bool IsStatic(const lowering::Value& value) {
  const auto* number = value.get_if<lowering::Scalar>();
  return value.is<lowering::None>() || value.is<std::string>() || (number != nullptr && number->known());
}

Walk WalkOnce(const Program& program, const lowering::Registry& registry, const LowerOptions& options,
              const Overrides& overrides) {
  Walk walk;
  lowering::Context context(*walk.model, eval::Evaluate,
                            {options.default_dtype, program.python_trace, options.on_symbolic});
  ModuleState state(context, options.weights);
  lowering::Boundary boundary(context, state);
  Attributes attributes(context, state, overrides, program.mode);
  ModeKeeper mode(program);
  Walker walker(context, registry, attributes, mode);
  if (program.self) context.function() = program.self->type()->name().value().qualifiedName();
  try {
    boundary.ReserveNames(program.arguments, options.outputs);
    const Values results = walker.Run(*program.graph, BindArguments(program, boundary, attributes));
    context.builder().set_origin(nullptr);
    boundary.SetResult(results.size() == 1 ? results.front() : lowering::Tuple{results}, options.outputs);
    for (const ModuleState::Change& change : state.CarriedState()) {
      walk.state.push_back(change.name);
      if (change.in_place) ++walk.in_place_state;
      if (IsStatic(change.value)) walk.static_state[change.name] = change.value;
    }
  } catch (const lowering::Raised& raised) {
    context.Report(
        ir::Refusal({.reason = absl::StrCat("the model raises for these inputs: ", raised.diagnostic().reason),
                     .origin = raised.diagnostic().origin}));
  } catch (const ir::Refusal& refusal) {
    context.Report(refusal);

  } catch (const WalkTooLong& limit) {
    context.Report(ir::Refusal({.reason = limit.what()}));
  }
  walk.diagnostics = std::move(context.diagnostics());
  if (std::optional<ir::Diagnostic> objection = mode.Objection()) walk.diagnostics.errors.push_back(*objection);
  if (std::optional<ir::Diagnostic> assumption = mode.Assumption()) walk.diagnostics.assumptions.push_back(*assumption);
  walk.has_dropout = mode.has_dropout();
  return walk;
}

// Whether what a call leaves changed cannot show in the results of the next.
bool StateIsHarmless(const Walk& first, const Program& program, const lowering::Registry& registry,
                     LowerOptions options) {
  // Flags, such as "has warned": the second call does the same as the first, and changes nothing more.
  if (first.state.size() == first.static_state.size()) {
    const Walk second = WalkOnce(program, registry, options, first.static_state);
    return second.state.empty() && second.diagnostics.errors.empty() &&
           ir::Equivalent(first.model->main, second.model->main);
  }
  // Statistics, such as num_batches_tracked: when they are inputs, no output depends on them.
  if (first.state.size() != first.in_place_state) return false;
  options.weights = lowering::Weights::kInputs;
  const Walk open = WalkOnce(program, registry, options, {});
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

Lowered Lower(const Program& program, const lowering::Registry& registry, const LowerOptions& options) {
  Walk walk = WalkOnce(program, registry, options, {});
  if (!walk.state.empty() && StateIsHarmless(walk, program, registry, options)) walk.state.clear();
  lowering::Diagnostics& found = walk.diagnostics;
  if (found.errors.empty()) std::ranges::transform(walk.state, std::back_inserter(found.errors), StateError);
  return {.model = found.errors.empty() ? std::move(walk.model) : nullptr,
          .errors = WithoutRepeats(std::move(found.errors)),
          .warnings = WithoutRepeats(std::move(found.warnings)),
          .assumptions = WithoutRepeats(std::move(found.assumptions)),
          .has_dropout = walk.has_dropout};
}

}  // namespace tsonnx::torchscript
