#include "lib/verify/judge.h"

#include <ATen/ATen.h>
#include <absl/strings/str_format.h>

#include "lib/aten/aten_bridge.h"
#include "lib/aten/errors.h"
#include "lib/verify/tolerance.h"

namespace tsonnx::verify {
namespace {

using Verdict = Report::Verdict;

constexpr int64_t kFlipsPerFlipInPyTorch = 4;
constexpr const char* kUnstable = "changes with the last bits of the inputs, in PyTorch too";

void AddOnce(std::vector<std::string>& list, std::string item) {
  if (std::ranges::count(list, item) == 0) list.push_back(std::move(item));
}

// If the file has just the model's names, they go together. Otherwise the outputs go in order.
void SortByName(std::vector<program::NamedValue>& outputs, const std::vector<std::string>& names) {
  if (!std::ranges::is_permutation(outputs, names, {}, &program::NamedValue::name)) return;
  std::ranges::sort(outputs, {},
                    [&](const auto& output) { return std::ranges::find(names, output.name) - names.begin(); });
}

bool HaveOneRankAndDType(const Pair& pair) {
  return pair.expected.dim() == pair.actual.dim() && pair.expected.scalar_type() == pair.actual.scalar_type();
}

}  // namespace

Judge::Judge(const program::Program& program, const program::Inputs& inputs, const Traits& traits,
             const Session& session, const VerifyOptions& options, HasTies has_ties, const program::Feeds& first_state)
    : program_(program),
      inputs_(inputs),
      traits_(traits),
      session_(session),
      options_(options),
      has_ties_(std::move(has_ties)) {
  if (!first_state.empty()) streaming_.emplace(program, inputs, session, first_state);
}

bool Judge::Try(const Trial& trial) {
  const std::vector<std::vector<program::Sizes>> no_earlier_calls(1);
  for (const std::vector<program::Sizes>& earlier :
       streaming_ ? streaming_->Histories(trial.sizes) : no_earlier_calls) {
    for (const Candidate& candidate : trial.candidates) {
      program::Sample sample = candidate();
      c10::IValue expected;
      try {
        expected = streaming_ ? streaming_->Expect(earlier, sample) : program_.Run(std::move(sample.arguments));
      } catch (const std::exception& exception) {
        rejection_ = aten::Summarize(exception);
        continue;
      }
      Compare({trial, candidate, sample.feeds}, expected);
      if (!earlier.empty())
        AddOnce(report_.notes, absl::StrCat("the state was fed back through ", earlier.size() + 1, " calls in a row"));
      if (report_.verdict == Verdict::kDiffers && !first_differing_ && !streaming_) first_differing_ = candidate;
      return true;
    }
  }
  if (trial.what.empty()) AddOnce(report_.skipped, program::ToString(trial.sizes));
  return false;
}

// For a file that takes its weights as inputs.
program::Sample Judge::WithWeights(program::Sample sample) const {
  for (const program::Weight& weight : program_.Weights()) sample.feeds.emplace(weight.name, weight.tensor);
  return sample;
}

std::vector<program::NamedValue> Judge::RunFile(program::Feeds feeds) {
  feeds = WithWeights({.feeds = std::move(feeds)}).feeds;
  for (const lowering::Argument& input : session_.inputs()) {
    const auto feed = feeds.find(input.name);
    if (input.kind != lowering::Argument::Kind::kTensor || feed == feeds.end() || !feed->second.isTensor()) continue;
    const at::Tensor tensor = feed->second.toTensor();
    if (tensor.scalar_type() == aten::ToAten(input.dtype) || tensor.is_floating_point() != ir::IsFloating(input.dtype))
      continue;
    feed->second = tensor.to(aten::ToAten(input.dtype));
    file_has_other_dtypes_ = true;
    AddOnce(report_.notes,
            absl::StrCat("the file takes '", input.name, "' as ", input.dtype, ", so values were converted"));
  }
  std::vector<program::NamedValue> outputs = session_.Run(feeds);
  if (traits_.goes_by_names) return InTheModelsOrder(outputs);
  SortByName(outputs, traits_.output_names);
  return outputs;
}

std::vector<program::NamedValue> Judge::InTheModelsOrder(const std::vector<program::NamedValue>& outputs) {
  std::vector<program::NamedValue> ordered;
  for (const std::string& name : traits_.output_names) {
    const auto found = std::ranges::find(outputs, name, &program::NamedValue::name);
    ordered.push_back(found != outputs.end()
                          ? *found
                          : program::NamedValue{name, traits_.lists.contains(name) ? kListLeftOut : kLeftOut});
  }
  for (const auto& [name, value] : outputs) {
    if (std::ranges::count(traits_.output_names, name) > 0 || name.starts_with("next_state.")) continue;
    AddOnce(report_.notes, absl::StrCat("the model does not return '", name, "', so that was not compared"));
  }
  return ordered;
}

// Smaller weights move every value, and may tip an integer or a count. Only the size of the errors can be at fault.
bool Judge::MeasureLoss(const Trial& trial, const Pair& pair) {
  if (!program::HaveOneType(pair.expected, pair.actual)) {
    TallyOf(pair.name).Miss("has another size with the smaller weights");
    return false;
  }
  const at::Tensor want = pair.expected.to(at::kDouble);
  const at::Tensor errors = at::where(want.isfinite(), pair.actual.to(at::kDouble) - want, 0).abs();
  const double scale = ScaleOf(pair.expected, pair.actual);
  if (pair.expected.is_floating_point() && scale > 0) {
    const double loss = errors.square().mean().sqrt().item<double>() / scale;
    largest_loss_ = std::max(largest_loss_, loss);
    if (!(loss <= traits_.allowed_loss)) {
      Fail(Verdict::kDiffers, trial,
           absl::StrFormat("the smaller weights cost the output '%s' an error of %.3g%% of its values", pair.name,
                           100 * loss));
    }
  }
  return TallyOf(pair.name).Add(pair, errors.numel() > 0 ? errors.max().item<double>() : 0);
}

void Judge::Compare(Run run, const c10::IValue& expected) {
  try {
    run.actual = RunFile(run.feeds);
  } catch (const ir::Refusal& refusal) {
    Fail(Verdict::kFailsToRun, run.trial, refusal.what());
    return;
  }
  bool counts = false;
  const std::vector<Pair> pairs = PairUp(expected, run.actual);
  for (size_t i = 0; i < pairs.size(); ++i) counts |= CompareOutput(run, pairs[i], i);
  if (counts) AddOnce(report_.trials, program::ToString(run.trial.sizes));
}

// Says whether that has shown anything.
bool Judge::CompareOutput(Run& run, Pair pair, size_t position) {
  if (!pair.fault.empty()) {
    Fail(Verdict::kDiffers, run.trial, absl::StrCat("the output '", pair.name, "' ", pair.fault));
    return true;
  }
  if (file_has_other_dtypes_ && pair.expected.is_floating_point() == pair.actual.is_floating_point()) {
    pair.actual = pair.actual.to(pair.expected.scalar_type());
  }
  const Numerics numerics = traits_.OfOutput(pair.output, run.actual.size());
  const bool has_one_type = program::HaveOneType(pair.expected, pair.actual);
  if (numerics.is_random && (numerics.has_random_size ? HaveOneRankAndDType(pair) : has_one_type)) {
    TallyOf(pair.name).LeaveOut("depends on random numbers, so only its type was compared");
    return true;
  }
  if (traits_.allowed_loss > 0 && !HasUserTolerance(options_) && HaveOneRankAndDType(pair))
    return MeasureLoss(run.trial, pair);
  const program::Difference difference =
      program::Compare(pair.expected, pair.actual, ToleranceFor(pair.expected, pair.actual, numerics, options_));
  if (!difference.fault.empty() && HaveOneRankAndDType(pair)) {
    if (numerics.follows_order && !run.has_ties) run.has_ties = has_ties_(WithWeights(run.candidate()));
    if (numerics.follows_order && run.has_ties == true) {
      TallyOf(pair.name).LeaveOut("follows the order of equal values, which PyTorch leaves open");
      return false;
    }
    if (!HasUserTolerance(options_) && !streaming_ && IsExplained(run, pair, position, difference))
      return !TallyOf(pair.name).lacks_values();
  }
  if (!difference.fault.empty())
    Fail(Verdict::kDiffers, run.trial, absl::StrCat("the output '", pair.name, "' ", difference.fault));
  return (has_one_type && TallyOf(pair.name).Add(pair, difference.max_error)) || !difference.fault.empty();
}

// Whether rounding the inputs moves PyTorch's own result as much. If so, this also keeps the score.
bool Judge::IsExplained(Run& run, const Pair& pair, size_t position, const program::Difference& difference) {
  if (!run.noise) run.noise.emplace(program_, inputs_, run.trial.sizes, run.feeds, traits_.OfWhole(), run.actual);
  const Noise::Movement movement = run.noise->Of(position, pair.expected);
  Tally& tally = TallyOf(pair.name);
  if (movement.changes_shape) {
    tally.Miss(kUnstable);
    return true;
  }
  if (!program::HaveOneType(pair.expected, pair.actual)) return false;
  if (!pair.expected.is_floating_point()) {
    if (difference.count > kFlipsPerFlipInPyTorch * movement.elements) return false;
    const bool is_rare = difference.count * 100 <= pair.expected.numel();
    if (is_rare) {
      tally.Add(pair, difference.max_error);
      AddOnce(report_.notes, absl::StrCat("under 1% of the output '", pair.name, "' ", kUnstable));
    } else {
      tally.Miss(kUnstable);
    }
    return true;
  }
  const Numerics numerics = traits_.OfOutput(pair.output, run.actual.size());
  program::Tolerance tolerance = ToleranceFor(pair.expected, pair.actual, numerics, options_);
  tolerance.absolute += AllowanceFor(movement.distance, numerics);
  if (!program::Compare(pair.expected, pair.actual, tolerance).fault.empty()) return false;
  if (tolerance.absolute > ScaleOf(pair.expected, pair.actual)) {
    tally.LeaveOut("is no larger than its rounding errors, on both sides");
  } else {
    tally.Add(pair, difference.max_error);
  }
  return true;
}

Tally& Judge::TallyOf(const std::string& name) {
  const auto found = std::ranges::find(tallies_, name, [](const Tally& tally) { return tally.output().name; });
  return found != tallies_.end() ? *found : tallies_.emplace_back(name);
}

void Judge::Fail(Verdict verdict, const Trial& trial, std::string_view why) {
  if (report_.agrees()) report_.verdict = verdict;
  report_.mismatches.push_back({.reason = absl::StrCat("at ", program::ToString(trial.sizes),
                                                       trial.what.empty() ? "" : ", ", trial.what, ", ", why)});
}

std::optional<program::Sample> Judge::FirstDifferingSample() const {
  return first_differing_ ? std::optional(WithWeights(first_differing_())) : std::nullopt;
}

bool Judge::LacksValues() const {
  return report_.trials.empty() || std::ranges::any_of(tallies_, &Tally::lacks_values);
}

Report Judge::Finish() && {
  for (const Tally& tally : tallies_) report_.outputs.push_back(tally.output());
  if (traits_.allowed_loss > 0 && !HasUserTolerance(options_) && !tallies_.empty()) {
    report_.notes.push_back(absl::StrFormat("the smaller weights cost an error of up to %.2g%% of an output's values",
                                            100 * largest_loss_));
  }
  std::erase_if(report_.skipped, [&](const auto& sizes) { return std::ranges::count(report_.trials, sizes) > 0; });
  if (report_.agrees() && LacksValues()) {
    const auto lacking = std::ranges::find_if(tallies_, &Tally::lacks_values);
    const std::string why = tallies_.empty() ? "no output of the file is a tensor that the model returns"
                                             : (lacking != tallies_.end() ? *lacking : tallies_.front()).Note();
    report_.verdict = Verdict::kInconclusive;
    report_.mismatches.push_back({.reason = absl::StrCat("there was nothing to compare: ", why),
                                  .hint = "verify on inputs for which the model gives a result (docs/verifying.md)"});
  }
  for (const Tally& tally : tallies_) {
    if (report_.agrees() && !tally.Note().empty()) report_.notes.push_back(tally.Note());
  }
  return std::move(report_);
}

}  // namespace tsonnx::verify
