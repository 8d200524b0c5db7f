#include "lib/capture/subject.h"

#include <algorithm>
#include <array>
#include <set>

#include "lib/aten/aten_bridge.h"
#include "lib/program/failure.h"

namespace tsonnx::capture {
namespace {

// docs/limits.md states these.
constexpr int kMaxRecordings = 400;
constexpr double kMaxGrowth = 4;
constexpr double kMaxGrowthAsLastResort = 64;
constexpr double kElementsAlwaysAffordable = 4096;
constexpr double kElementsForNativeCode = 262'144;  // which only real sizes can test

}  // namespace

Subject::Subject(const EagerCode& code, program::Inputs inputs, const lowering::Registry& registry,
                 lowering::Weights weights)
    : code_(code),
      inputs_(std::move(inputs)),
      registry_(registry),
      options_{.weights = weights, .default_dtype = aten::FromAten(c10::get_default_dtype_as_scalartype())},
      example_sizes_(program::ExampleSizes(inputs_.arguments)) {}

bool Subject::CanTry(const Sizes& sizes, Need need) const {
  const auto is_in_range = [&](const auto& axis) {
    const ir::Bounds range = inputs_.ranges.at(axis.first);
    return axis.second >= range.lower && axis.second <= range.upper && (axis.second > 0 || !code_.is_native);
  };
  const double growth = need == Need::kLastResort ? kMaxGrowthAsLastResort : kMaxGrowth;
  const double floor =
      need == Need::kLastResort && code_.is_native ? kElementsForNativeCode : kElementsAlwaysAffordable;
  return std::ranges::all_of(sizes, is_in_range) &&
         ElementsAt(inputs_, sizes) <= std::max(growth * ElementsAt(inputs_, example_sizes_), floor);
}

Arguments Subject::Fresh(const Sizes& sizes, program::Filling filling) const {
  return MakeSample(code_.interface, inputs_, sizes, filling).arguments;
}

Path Subject::Record(Sizes sizes, Arguments arguments, const Answers& answers) {
  ++recordings_;
  Path path{code_.record(arguments, answers), std::move(sizes), std::move(arguments)};
  MarkUses(path.tape, tape::Reads::kNeeded);
  return path;
}

// Integers may be indices or lengths, which a smaller axis no longer has room for.
Path Subject::RecordAt(const Sizes& sizes, const Answers& answers) {
  Path path = Record(sizes, Fresh(sizes, program::Filling::kTiled), answers);
  const auto holds_integers = [](const lowering::Argument& argument) {
    return argument.kind == lowering::Argument::Kind::kTensor && ir::IsInteger(argument.dtype);
  };
  if (path.ending != Recording::Ending::kFailed || std::ranges::none_of(inputs_.arguments, holds_integers)) return path;
  return Record(sizes, Fresh(sizes, program::Filling::kSmallIndices), answers);
}

bool Subject::HasBudget() const { return recordings_ < kMaxRecordings; }

bool Subject::Rejects(const Sizes& fixed) {
  if (const auto known = rejections_.find(fixed); known != rejections_.end()) return known->second;
  // The model may tie other axes to these, so they are also tried at the same sizes, and less by as much.
  std::vector<Sizes> others = program::OtherSizes(example_sizes_, inputs_.ranges);
  others.push_back(example_sizes_);
  for (const auto& [axis, size] : fixed) {
    Sizes all_alike = example_sizes_;
    for (auto& [other, its_size] : all_alike) {
      its_size = size;
      for (const int64_t tied : {size, example_sizes_.at(other) + size - example_sizes_.at(axis)}) {
        others.emplace_back(example_sizes_).at(other) = tied;
      }
    }
    others.push_back(std::move(all_alike));
  }
  std::set<Sizes> trials;
  for (Sizes& sizes : others) {
    for (const auto& [axis, size] : fixed) sizes[axis] = size;
    if (CanTry(sizes)) trials.insert(sizes);
  }
  const auto runs = [&](const Sizes& sizes) {
    return std::ranges::any_of(
        std::array{program::Filling::kTiled, program::Filling::kSmallIndices},
        [&](auto filling) { return code_.rerun(Fresh(sizes, filling), /*as_second_call=*/false).has_value(); });
  };
  return rejections_[fixed] = !trials.empty() && std::ranges::none_of(trials, runs) && runs(example_sizes_);
}

program::Lowered Subject::Lower(tape::Tape tape, const Sizes& fixed) const {
  program::Inputs inputs = inputs_;
  for (const auto& [name, size] : fixed) inputs.ranges[name] = {size, size};
  const tape::TapeProgram program(
      {.tape = std::move(tape), .interface = code_.interface, .attributes = code_.attributes});
  return program::Lower(program, inputs, registry_, options_);
}

void Subject::RequireLowers(const tape::Tape& tape) const {
  if (const program::Lowered lowered = Lower(tape); !lowered.model)
    throw program::Failure(program::Publish(lowered.errors), absl::StatusCode::kUnimplemented);
}

bool TrustsItsOperands(const tape::Tape& tape) {
  return std::ranges::any_of(tape, [](const tape::Step& step) {
    return step.op == nullptr ? step.trusts_its_operands || TrustsItsOperands(step.otherwise)
                              : program::TrustsItsOperands(step.op->schema().name());
  });
}

Answers AnswersBefore(const tape::Tape& tape, size_t position) {
  Answers answers;
  for (size_t i = 0; i < position; ++i) {
    if (tape[i].kind == tape::Step::Kind::kGuard) answers[i] = tape[i].read.answer;
  }
  return answers;
}

}  // namespace tsonnx::capture
