#include "lib/capture/self_check.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "lib/aten/errors.h"
#include "lib/aten/quiet_aten.h"
#include "lib/capture/same_program.h"
#include "lib/program/compare.h"
#include "lib/tape/control.h"
#include "lib/tape/replay.h"

namespace tsonnx::capture {
namespace {

using program::Filling;
using Tensors = std::vector<at::Tensor>;

constexpr size_t kMaxSizesTried = 4;

// Both sides run the same kernels, so they differ by no more than a fused path rounds otherwise.
constexpr double kTolerance = 1e-4;

bool HasUnnamedTensor(const std::vector<tape::Operand>& operands, const absl::flat_hash_set<const void*>& named) {
  return std::ranges::any_of(operands, [&](const tape::Operand& operand) {
    return HasUnnamedTensor(operand.items, named) ||
           (operand.constant.isTensor() && !named.contains(operand.constant.internalToPointer()));
  });
}

// Whether a tensor that is neither an attribute nor a literal, and so may come from an input, is a constant.
bool HasUnexplainedConstants(const Subject& subject, const tape::Tape& tape) {
  absl::flat_hash_set<const void*> named;
  for (const tape::Attribute& attribute : subject.code().attributes) named.insert(attribute.value.internalToPointer());
  return std::ranges::any_of(tape, [&](const tape::Step& step) {
    return step.is_needed && (step.op == nullptr || step.op->schema().name() != "aten::clone") &&
           HasUnnamedTensor(step.operands, named);
  });
}

// The cheapest first: each axis that can shrink does, or else one grows. The last are the example's own.
std::vector<Sizes> SizesToTry(const Subject& subject) {
  const Sizes& example = subject.example_sizes();
  Sizes smaller = example;
  for (auto& [axis, size] : smaller) {
    if (size > 2) size = std::max(size / 2 + size % 2, subject.inputs().ranges.at(axis).lower);
  }
  std::vector<Sizes> all = {smaller};
  for (const auto& [factor, added] : {std::pair{1, 1}, {2, 0}}) {
    for (const auto& [axis, size] : example) {
      all.push_back(example);
      all.back()[axis] = size * factor + added;
    }
  }
  std::erase_if(all, [&](const Sizes& sizes) { return sizes == example || !subject.CanTry(sizes); });
  all.resize(std::min(all.size(), kMaxSizesTried));
  all.push_back(example);
  return all;
}

// What differs, if anything. Only the elements in which two replays agree count; the others are uninitialised.
std::string Fault(const Tensors& expected, const Tensors& replayed, const Tensors& again, bool draws) {
  if (expected.size() != replayed.size()) return "has another number of outputs";
  const aten::QuietAten quiet;
  for (size_t i = 0; i < expected.size(); ++i) {
    at::Tensor want = program::AsStored(expected[i]);
    const at::Tensor have = program::AsStored(replayed[i]);
    if (draws && want.scalar_type() == have.scalar_type()) continue;
    const bool is_comparable = program::HaveOneType(want, have);
    if (is_comparable && want.equal(have)) continue;
    if (const at::Tensor other = program::AsStored(again[i]); is_comparable && other.sizes() == have.sizes()) {
      want = at::where(have.eq(other) | have.isnan(), want, have);
    }
    const double scale = want.numel() > 0 ? want.to(at::kDouble).nan_to_num(0, 0, 0).abs().max().item<double>() : 0;
    const double tolerance = kTolerance * (at::isReducedFloatingType(want.scalar_type()) ? 200 : 1);
    const program::Difference difference = program::Compare(want, have, {.absolute = tolerance * scale});
    if (!difference.fault.empty()) return absl::StrCat("has an output that ", difference.fault);
  }
  return "";
}

// The step at which a recording on these arguments leaves the tape, if it does.
ir::OriginPtr Culprit(Subject& subject, const tape::Tape& tape, const Sizes& sizes, const Arguments& arguments) {
  const Path other = subject.Record(sizes, arguments, {});
  const Differences found = Compare(tape, other.tape);
  const size_t position = !found.numbers.empty() ? found.numbers.front().position : found.parting.value_or(tape.size());
  const tape::Step& step = position < tape.size() && !tape[position].is_read() ? tape[position] : tape.back();
  return PlaceOf(step);
}

// Nothing if the model or a baked value rejects the arguments.
std::optional<std::string> FaultOn(const Subject& subject, const Settled& settled, const Arguments& arguments) {
  const tape::Tape& tape = settled.tape;
  const bool draws = settled.draws;
  const std::optional<Tensors> expected = subject.code().rerun(arguments, /*as_second_call=*/true);
  if (!expected) return std::nullopt;
  try {
    const std::optional<Tensors> replayed = Replay(tape, arguments, /*filler=*/0);
    if (!replayed) return settled.has_checks ? std::nullopt : std::optional("fails one of its own checks");
    // C++ code gets zeros from empty(), so there the replay must match in every element.
    std::string fault = Fault(*expected, *replayed, *replayed, draws);
    if (fault.empty() || subject.code().is_native) return fault;
    return Fault(*expected, *replayed, Replay(tape, arguments, /*filler=*/1).value_or(*replayed), draws);
  } catch (const std::exception& error) {
    if (settled.has_checks) return std::nullopt;  // perhaps on the way to the check of a baked value
    return absl::StrCat("fails (", aten::Summarize(error), ")");
  }
}

// The model itself could not be stopped.
bool NeverEnds(const tape::Tape& tape, const Arguments& arguments) {
  try {
    if (std::ranges::any_of(tape, [](const tape::Step& step) { return step.control != nullptr; }))
      Replay(tape, arguments);
    return false;
  } catch (const std::exception& error) {
    return dynamic_cast<const tape::EndlessLoop*>(&error) != nullptr;
  }
}

bool HasEmptyInput(const Path& path) {
  return std::ranges::any_of(path.sizes, [](const auto& axis) { return axis.second == 0; });
}

// A large example with a batch of 1 cannot shrink, and costs twice as much at 2. Its batch can still be empty.
std::optional<Path> RecordWithEmptyBatch(Subject& subject, const tape::Tape& tape) {
  constexpr int64_t kLargeExample = 100'000;
  const auto is_large = [](const c10::IValue& input) {
    return input.isTensor() && input.toTensor().numel() > kLargeExample;
  };
  Sizes sizes = subject.example_sizes();
  if (sizes.size() != 1 || std::exchange(sizes.begin()->second, 0) != 1 || !subject.CanTry(sizes) ||
      std::ranges::none_of(subject.inputs().examples, is_large) || TrustsItsOperands(tape)) {
    return std::nullopt;
  }
  return subject.Record(sizes, subject.Fresh(sizes, Filling::kResampled), {});
}

// A recording on other inputs that is the very tape shows that none of its constants comes from the inputs, and its
// outputs are the tape's. So one unrecorded call is all that is left to make. False says nothing.
bool PassesWithoutReplay(Subject& subject, const Settled& settled, const Path& example) {
  const std::optional<Path> witness = settled.witness ? settled.witness : RecordWithEmptyBatch(subject, settled.tape);
  if (!witness || !witness->returned() || HasUnexplainedConstants(subject, settled.tape) ||
      !AreIdentical(settled.tape, witness->tape)) {
    return false;
  }
  const Path& compared = HasEmptyInput(*witness) ? example : *witness;
  const std::optional<Tensors> expected = subject.code().rerun(compared.arguments, /*as_second_call=*/true);
  return expected && Fault(*expected, compared.outputs, compared.outputs, settled.draws).empty();
}

}  // namespace

std::optional<ir::Diagnostic> SelfCheck(Subject& subject, const Settled& settled, const Path& example) {
  if (!subject.code().is_native && PassesWithoutReplay(subject, settled, example)) return std::nullopt;
  const tape::Tape& tape = settled.tape;
  std::vector<std::pair<Sizes, Filling>> samples;
  const bool shuffles = HasUnexplainedConstants(subject, tape);
  if (!TrustsItsOperands(tape)) {
    for (const Sizes& sizes : SizesToTry(subject)) {
      if (shuffles) samples.emplace_back(sizes, Filling::kShuffled);
      samples.emplace_back(sizes, Filling::kResampled);
    }
  }
  for (const Filling filling : {Filling::kTiled, Filling::kExample})
    samples.emplace_back(subject.example_sizes(), filling);
  for (const auto& [sizes, filling] : samples) {
    const Arguments arguments = subject.Fresh(sizes, filling);
    const std::optional<std::string> fault = FaultOn(subject, settled, arguments);
    if (!fault) continue;
    if (fault->empty()) return std::nullopt;
    return {{absl::StrCat("the model does something that no tensor operation shows: at ", program::ToString(sizes),
                          ", what was recorded ", *fault),
             subject.code().is_native
                 ? kNativeCulprits
                 : "look for work on another thread, values from NumPy or `random`, state between calls, a dispatch "
                   "mode, and tests such as type(n) is int",
             Culprit(subject, tape, sizes, arguments)}};
  }
  return std::nullopt;
}

std::optional<ir::Diagnostic> SelfCheck(const Subject& subject, const tape::Tape& tape,
                                        const std::vector<Arguments>& tried) {
  const Settled settled = {.tape = tape, .draws = std::ranges::any_of(tape, tape::DrawsRandomNumbers)};
  std::vector<Arguments> samples = tried;
  samples.push_back(subject.inputs().examples);
  std::vector<Sizes> all = SizesToTry(subject);
  for (const auto& [axis, size] : subject.example_sizes()) {
    for (const int64_t small : {0, 1}) all.emplace_back(subject.example_sizes()).at(axis) = small;
  }
  for (const Sizes& sizes : all) {
    if (subject.CanTry(sizes) && !TrustsItsOperands(tape)) samples.push_back(subject.Fresh(sizes, Filling::kResampled));
  }
  for (const Arguments& arguments : samples) {
    if (NeverEnds(tape, arguments)) continue;
    const std::optional<std::string> fault = FaultOn(subject, settled, arguments);
    if (fault && !fault->empty()) return {{absl::StrCat("beside the model, on other inputs, its program ", *fault)}};
  }
  return std::nullopt;
}

}  // namespace tsonnx::capture
