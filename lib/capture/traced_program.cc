#include "lib/capture/traced_program.h"

#include "lib/capture/baked.h"
#include "lib/capture/branches.h"
#include "lib/program/lower.h"

namespace tsonnx::capture {

TracedProgram::TracedProgram(torchscript::Script trace, EagerCode code, bool allow_baked)
    : ScriptProgram(std::move(trace)), code_(std::move(code)), allow_baked_(allow_baked) {
  program::Interface& interface = editable_interface();
  for (size_t i = 0; i < code_.input_names.size(); ++i) interface.parameters.at(i).name = code_.input_names[i];
  interface.output_names = code_.output_names;
  interface.mismatch_hint =
      "tracing has probably baked a size or a branch: compile that part with torch.jit.script, or make the axis static";
}

program::Lowered TracedProgram::LowerAndTest(const program::Inputs& inputs, lowering::Registry& registry,
                                             const program::LowerOptions& options) const {
  const torchscript::ScriptProgram trace(script());
  BranchCheck branches(trace, code_, inputs, registry);
  const bool tests = options.run_tests && code_.retrace;
  bool has_untested_branch = false;
  const OnSizeBranch note = [&](const auto&... /*branch*/) { has_untested_branch = true; };
  RegisterBakedValues(registry, allow_baked_, tests ? branches.Listener() : note);

  program::Lowered lowered = Lower(*this, inputs, registry, options);
  lowered.has_dropout = false;  // the eager code cannot do without it
  lowered.has_untested_branch = has_untested_branch;
  if (!lowered.errors.empty()) return lowered;
  BranchCheck::Findings findings = std::move(branches).Finish();
  std::ranges::move(findings.warnings, std::back_inserter(lowered.warnings));
  std::ranges::move(findings.assumptions, std::back_inserter(lowered.assumptions));
  lowered.wrong_sizes = std::move(findings.wrong_sizes);
  return lowered;
}

std::shared_ptr<const program::Program> TracedProgram::With(torchscript::Script variant) const {
  return std::make_shared<TracedProgram>(std::move(variant), EagerCode{.input_names = code_.input_names}, allow_baked_);
}

c10::IValue TracedProgram::Execute(std::vector<c10::IValue> arguments) const {
  return code_.run ? code_.run(std::move(arguments)) : ScriptProgram::Execute(std::move(arguments));
}

}  // namespace tsonnx::capture
