#include "lib/capture/branches.h"

#include <algorithm>

#include "lib/program/compare.h"
#include "lib/program/failure.h"
#include "lib/program/lower.h"
#include "lib/program/names.h"
#include "lib/program/samples.h"

namespace tsonnx::capture {
namespace {

// These bound what the check adds to an export.
constexpr int kMaxTraces = 24;
constexpr double kMaxGrowth = 4;       // of the inputs' elements over the example's
constexpr double kFewElements = 1024;  // so many are always affordable

constexpr const char* kFailsToRun = "it fails to run";

double InputElements(std::vector<lowering::Argument> arguments, const Sizes& sizes) {
  double total = 0;
  for (const lowering::Argument* leaf : program::Leaves(arguments)) {
    double elements = 1;
    for (const auto& axis : leaf->axes) {
      elements *= static_cast<double>(axis.name.empty() ? *axis.size : sizes.at(axis.name));
    }
    total += elements;
  }
  return total;
}

// How the first trace differs from `expected`; empty if it does not.
std::string FaultOfTrace(const program::Program& trace, std::vector<c10::IValue> arguments,
                         const std::vector<at::Tensor>& expected) {
  const c10::IValue result = trace.Run(std::move(arguments));
  std::vector<program::NamedValue> actual;
  for (const c10::IValue& item : result.isTuple() ? result.toTupleRef().elements().vec() : std::vector{result}) {
    actual.push_back({.value = program::AsStored(item.toTensor())});
  }
  for (const program::Difference& difference : program::CompareOutputs(expected, std::move(actual), {})) {
    if (!difference.fault.empty()) return absl::StrCat("an output ", difference.fault);
  }
  return "";
}

}  // namespace

BranchCheck::BranchCheck(const program::Program& trace, const EagerCode& code, const program::Inputs& inputs,
                         const lowering::Registry& registry)
    : trace_(trace),
      code_(code),
      inputs_(inputs),
      registry_(registry),
      example_(StartingSizes(inputs).front()),
      traced_at_(example_) {}

OnSizeBranch BranchCheck::Listener() {
  return [this](const ir::Value& condition, ir::Diagnostic diagnostic, bool in_library) {
    const ir::SourceLine source = diagnostic.origin->source();
    Branch branch{.diagnostic = std::move(diagnostic),
                  .line = absl::StrCat(source.file, ":", source.line),
                  .in_library = in_library};
    const std::optional<Formula> formula = FormulaOf(condition, example_);
    if (!seen_.insert(absl::StrCat(branch.line, " ", formula ? formula->text : "")).second) return;
    if (formula) branch.flips = FlipsOf(condition, traced_at_, formula->axes);
    pending_.push_back(std::move(branch));
  };
}

BranchCheck::Findings BranchCheck::Finish() && {
  std::set<std::string> doubted;
  std::map<std::string, ir::Diagnostic> trusted;
  for (; !pending_.empty(); pending_.pop_front()) {
    Branch& branch = pending_.front();
    if (doubted.contains(branch.line)) continue;
    if (const std::optional<std::string> doubt = Doubt(branch)) {
      absl::StrAppend(&branch.diagnostic.reason, "; ", *doubt);
      findings_.warnings.push_back(branch.diagnostic);
      doubted.insert(branch.line);
      trusted.erase(branch.line);
    } else {
      absl::StrAppend(&branch.diagnostic.reason, "; ", branch.assumption);
      trusted.try_emplace(branch.line, branch.diagnostic);
    }
  }
  for (const auto& [line, diagnostic] : trusted) {
    findings_.assumptions.push_back({.reason = diagnostic.reason, .origin = diagnostic.origin});
  }
  return std::move(findings_);
}

std::optional<std::string> BranchCheck::Doubt(Branch& branch) {
  if (!branch.flips) return "tsonnx cannot tell which inputs take the other";
  for (const std::vector<Sizes>& candidates : *branch.flips) {
    size_t accepted = 0;
    for (const Sizes& sizes : candidates) {
      if (!trials_.contains(sizes)) {
        if (!IsAffordable(sizes) && sizes != candidates.front()) continue;
        if (!IsAffordable(sizes) || traces_ == kMaxTraces) {
          return absl::StrCat("the other is taken at ", program::ToString(sizes), ", where the file is untested");
        }
        trials_[sizes] = Try(sizes);
      }
      const Trial& trial = trials_.at(sizes);
      // Libraries mend inputs that do not fit each other, such as a mask that is too short. Failing is no wrong answer.
      if (trial.fault == kFailsToRun && branch.in_library && branch.flips->size() > 1) {
        branch.assumption = absl::StrCat("the file does not run at ", program::ToString(sizes));
        break;
      }
      if (!trial.fault.empty()) {
        findings_.wrong_sizes.push_back(sizes);
        if (trial.fault == kFailsToRun) return absl::StrCat("that branch fails to run at ", program::ToString(sizes));
        return absl::StrCat("the file is wrong at ", program::ToString(sizes), ": ", trial.fault);
      }
      if (trial.accepted && ++accepted == kSizesPerBranch) break;
    }
  }
  return std::nullopt;
}

bool BranchCheck::IsAffordable(const Sizes& sizes) const {
  const std::vector<lowering::Argument>& arguments = inputs_.arguments;
  return InputElements(arguments, sizes) <= std::max(kFewElements, kMaxGrowth * InputElements(arguments, example_));
}

BranchCheck::Trial BranchCheck::Try(const Sizes& sizes) {
  for (const program::Filling filling : {program::Filling::kResampled, program::Filling::kSmallIndices}) {
    const auto arguments = [&] { return MakeSample(trace_.interface(), inputs_, sizes, filling).arguments; };
    absl::StatusOr<Retraced> other = program::Catching([&] { return code_.retrace(arguments()); });
    if (!other.ok()) continue;
    ++traces_;

    const absl::StatusOr<std::string> fault =
        program::Catching([&] { return FaultOfTrace(trace_, arguments(), other->outputs); });
    // Much that is no branch fails on an empty tensor, such as view(-1), and a failure is no wrong answer.
    const bool is_empty = std::ranges::any_of(sizes, [](const auto& axis) { return axis.second == 0; });
    Trial trial{.accepted = true, .fault = fault.value_or(is_empty ? "" : kFailsToRun)};
    if (!trial.fault.empty()) return trial;
    traced_at_ = sizes;
    Lower(torchscript::ScriptProgram(other->script), inputs_, registry_, {});
    return trial;
  }
  return {};
}

}  // namespace tsonnx::capture
