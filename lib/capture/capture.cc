#include "lib/capture/capture.h"

#include "lib/capture/broadcasts.h"
#include "lib/capture/guards.h"
#include "lib/capture/native_check.h"
#include "lib/capture/same_program.h"
#include "lib/capture/self_check.h"
#include "lib/capture/survey.h"

namespace tsonnx::capture {
namespace {

// Whether a read is decided only because axes have one name, or follow others.
bool ReadsRelatedAxes(const Subject& subject, const Path& example) {
  program::Inputs apart = subject.inputs();
  if (!program::HasRelatedAxes(apart.arguments)) return false;
  apart.ranges = program::SeparateAxes(apart.arguments, apart.ranges);
  return !Survey(subject, example, apart, program::ExampleSizes(apart.arguments)).open_reads().empty();
}

// A first call may fill a cache outside the model, and then does more than any later one.
Settled SettleFromFirstOrSecondCall(Subject& subject, const Path& example, bool allow_baked) {
  try {
    return SettleGuards(subject, example, allow_baked);
  } catch (const Unrepeatable&) {
    Path second = subject.Record(example.sizes, example.arguments, {});
    if (!second.returned()) throw;
    return SettleGuards(subject, std::move(second), allow_baked);
  }
}

}  // namespace

std::shared_ptr<const program::Program> Capture(const EagerCode& code, Recording example,
                                                const program::Declaration& declaration,
                                                const lowering::Registry& registry, lowering::Weights weights,
                                                bool allow_baked) {
  Subject subject(code, DeclareInputs(code.interface, declaration), registry, weights);
  Path path{std::move(example), subject.example_sizes(), subject.inputs().examples};
  MarkUses(path.tape, tape::Reads::kNeeded);
  Settled settled = SettleFromFirstOrSecondCall(subject, path, allow_baked);
  MarkUses(settled.tape, tape::Reads::kSettled);

  std::optional<ir::Diagnostic> mismatch = SelfCheck(subject, settled, path);
  if (!mismatch && code.is_native) mismatch = CompareRecordings(subject);
  if (mismatch) {
    // Lowering names the cause better, if it knows one.
    subject.RequireLowers(settled.tape);
    throw ir::Refusal(*std::move(mismatch));
  }

  if (code.is_native) {
    settled.assumptions.push_back(
        {.reason = "the code computes with operators alone and keeps no state, as it did in the calls that were tested",
         .origin = program::CaptureOrigin()});
  }

  program::Interface interface = code.interface;
  interface.relies_on_related_axes = ReadsRelatedAxes(subject, path);
  interface.sizes_of_other_sides = std::move(settled.sizes_of_other_sides);
  return std::make_shared<tape::TapeProgram>(tape::TapeProgram::Parts{.tape = std::move(settled.tape),
                                                                      .interface = std::move(interface),
                                                                      .attributes = code.attributes,
                                                                      .reference = code.run,
                                                                      .has_checks = settled.has_checks,
                                                                      .warnings = std::move(settled.warnings),
                                                                      .assumptions = std::move(settled.assumptions)});
}

std::shared_ptr<const program::Program> Adopt(const EagerCode& code, tape::TapeProgram::Parts exported,
                                              std::vector<Arguments> tried, const program::Declaration& declaration,
                                              const lowering::Registry& registry, lowering::Weights weights) {
  const Subject subject(code, DeclareInputs(code.interface, declaration), registry, weights);
  if (!subject.Lower(exported.tape).model) {
    if (std::optional<WithoutEqualSizes> relaxed = DropEqualSizes(subject, exported.tape)) {
      exported.tape = std::move(relaxed->tape);
      tried.insert(tried.end(), relaxed->broadcasting.begin(), relaxed->broadcasting.end());
      exported.assumptions.push_back(
          {.reason = "the code does not branch on whether two axes are equal; it failed wherever they were tried apart",
           .origin = program::CaptureOrigin()});
    }
    subject.RequireLowers(exported.tape);
  }
  if (std::optional<ir::Diagnostic> mismatch = SelfCheck(subject, exported.tape, tried)) {
    throw ir::Refusal(*std::move(mismatch));
  }
  exported.assumptions.push_back(
      {.reason = "code that asks whether it is being compiled or exported does the same whatever it is told",
       .origin = program::CaptureOrigin()});
  exported.interface.parameters = code.interface.parameters;
  exported.interface.examples.clear();
  exported.attributes = code.attributes;
  exported.reference = code.run;
  return std::make_shared<tape::TapeProgram>(std::move(exported));
}

std::shared_ptr<const program::Program> Unrecorded(const EagerCode& code) {
  return std::make_shared<tape::TapeProgram>(tape::TapeProgram::Parts{.tape = {{.kind = tape::Step::Kind::kRaise}},
                                                                      .interface = code.interface,
                                                                      .attributes = code.attributes,
                                                                      .reference = code.run});
}

}  // namespace tsonnx::capture
