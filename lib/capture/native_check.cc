#include "lib/capture/native_check.h"

#include <algorithm>
#include <set>

#include "lib/capture/native_trials.h"
#include "lib/capture/same_program.h"

namespace tsonnx::capture {
namespace {

// What follows a pin with another answer is for the test of pins to judge.
size_t LengthWithSameAnswers(const tape::Tape& tape, const tape::Tape& other) {
  const auto answers_alike = [](const tape::Step& a, const tape::Step& b) {
    return !a.is_read() || !b.is_read() || SameConstant(a.read.answer, b.read.answer);
  };
  return std::ranges::mismatch(tape, other, answers_alike).in1 - tape.begin();
}

bool DrawTheSame(const Recording& a, const Recording& b) {
  const std::set<size_t> states(a.generator_states.begin(), a.generator_states.end());
  return std::ranges::any_of(b.generator_states, [&](size_t state) { return states.contains(state); });
}

}  // namespace

std::optional<ir::Diagnostic> CompareRecordings(Subject& subject) {
  subject.Record(subject.example_sizes(), subject.inputs().examples, {});  // it may fill a cache for these sizes
  const Path first = subject.Record(subject.example_sizes(), subject.inputs().examples, {});
  if (!first.returned()) return std::nullopt;
  std::vector<Arguments> all =
      TrustsItsOperands(first.tape) ? std::vector<Arguments>(1, first.arguments) : ContentsUnlikeExample(subject);
  for (Arguments& arguments : all) {
    const Path other = subject.Record(first.sizes, std::move(arguments), {});
    if (!other.returned() || other.attends_to_nan != first.attends_to_nan) continue;
    if (DrawTheSame(first, other)) {
      return {{"the code seeds the random generator, so it draws the same numbers on each call, as no file does",
               "draw them once, and keep them in a tensor"}};
    }
    const Differences found =
        Compare(std::span(first.tape).first(LengthWithSameAnswers(first.tape, other.tape)), other.tape);
    if (!found.parting && found.numbers.empty()) continue;
    const size_t position = found.numbers.empty() ? *found.parting : found.numbers.front().position;
    return {
        {"the model does something that no tensor operation shows: on other values, it gives an operator other "
         "constants, or calls another one",
         kNativeCulprits, PlaceOf(first.tape[position])}};
  }
  return std::nullopt;
}

}  // namespace tsonnx::capture
