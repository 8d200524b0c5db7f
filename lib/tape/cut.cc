#include "lib/tape/cut.h"

#include <set>

#include "lib/ir/nearest.h"

namespace tsonnx::tape {
namespace {

using Reference = std::pair<size_t, int64_t>;  // a position, and which of what is joined there, or -1

bool IsInModule(const Step& step, const std::string& path) {
  const bool computes = step.kind != Step::Kind::kReturn && step.kind != Step::Kind::kInput;
  return computes && step.origin && (step.origin->module_path + ".").starts_with(path + ".");
}

void CollectReferences(const Operand& operand, std::set<Reference>& found) {
  if (operand.kind == Operand::Kind::kResult) found.emplace(operand.position, -1);
  if (operand.kind == Operand::Kind::kJoined) found.emplace(operand.position, operand.constant.toInt());
  for (const Operand& item : operand.items) CollectReferences(item, found);
}

void CollectUsesOutside(const std::string& path, const Tape& steps, std::set<Reference>& found) {
  for (const Step& step : steps) {
    if (!step.is_needed || IsInModule(step, path)) continue;
    for (const Operand& operand : step.operands) CollectReferences(operand, found);
    CollectUsesOutside(path, step.otherwise, found);
  }
}

}  // namespace

Tape UpToResultOf(const std::string& module_path, const Tape& tape) {
  std::set<Reference> used;
  CollectUsesOutside(module_path, tape, used);
  Step end{.kind = Step::Kind::kReturn, .origin = tape.back().origin};
  size_t count = 0;
  for (const auto [position, item] : used) {
    if (position >= tape.size() || !IsInModule(tape[position], module_path) ||
        (item < 0 && !GivesOneTensor(tape[position], tape)))
      continue;
    end.operands.push_back(item < 0 ? Operand::Result(position) : Operand{Operand::Kind::kJoined, item, position});
    count = item < 0 ? std::max(count, position + 1) : std::max(count, tape[position].rejoining->position);
  }
  if (end.operands.empty()) {
    std::set<std::string> paths;
    for (const Step& step : tape) paths.insert(step.origin ? step.origin->module_path : "");
    paths.erase("");
    ir::RefuseWithHint(
        absl::StrCat("cannot cut at '", module_path, "': no such submodule gives a tensor that the model uses"),
        ir::SuggestNearest(module_path, std::vector(paths.begin(), paths.end())));
  }
  // It may still write to what it has made.
  for (size_t i = count; i < tape.size(); ++i)
    count = IsInModule(tape[i], module_path) && tape[i].is_needed ? i + 1 : count;

  Tape steps(tape.begin(), tape.begin() + static_cast<ptrdiff_t>(count));
  for (const Step& step : steps) {
    if (!step.has_two_sides() || (step.rejoining && step.rejoining->position <= count)) continue;
    throw ir::Refusal({.reason = absl::StrCat("cannot cut at '", module_path, "': it lies on one side of this branch"),
                       .origin = PlaceOf(step)});
  }
  for (const Check& check : tape.back().checks) {
    std::set<Reference> read;
    CollectReferences(check.condition, read);
    if (read.empty() || read.rbegin()->first < count) end.checks.push_back(check);
  }
  steps.push_back(std::move(end));
  return steps;
}

}  // namespace tsonnx::tape
