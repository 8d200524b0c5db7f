#include "lib/verify/judge.h"

#include <cmath>

#include "lib/aten/errors.h"
#include "lib/verify/tolerance.h"

namespace tsonnx::verify {
namespace {

using Verdict = Report::Verdict;

void AddOnce(std::vector<std::string>& list, std::string item) {
  if (std::ranges::count(list, item) == 0) list.push_back(std::move(item));
}

}  // namespace

Judge::Judge(const program::Program& program, const program::Inputs& inputs, const Traits& traits,
             const Session& session, const VerifyOptions& options)
    : program_(program), inputs_(inputs), traits_(traits), session_(session), options_(options) {}

bool Judge::Try(const Trial& trial) {
  for (const auto& way : trial.ways) {
    program::Sample sample = way();
    c10::IValue expected;
    try {
      expected = program_.Run(std::move(sample.arguments));
    } catch (const std::exception& exception) {
      rejection_ = aten::Summarize(exception);
      continue;
    }
    Compare(trial, sample.feeds, expected);
    if (report_.verdict == Verdict::kDiffers && !first_differing_) first_differing_ = way;
    return true;
  }
  if (trial.what.empty()) AddOnce(report_.skipped, program::ToString(trial.sizes));
  return false;
}

// For a file that takes its weights as inputs.
program::Feeds Judge::WithWeights(program::Feeds feeds) const {
  for (const program::Weight& weight : program_.Weights()) feeds.emplace(weight.name, weight.tensor);
  return feeds;
}

void Judge::Compare(const Trial& trial, const program::Feeds& feeds, const c10::IValue& expected) {
  std::vector<program::NamedValue> actual;
  try {
    actual = session_.Run(WithWeights(feeds));
  } catch (const ir::Refusal& refusal) {
    Fail(Verdict::kFailsToRun, trial, refusal.what());
    return;
  }
  nudged_.reset();
  bool counts = false;
  const std::vector<Pair> pairs = PairUp(expected, actual);
  for (const Pair& pair : pairs) {
    const auto fail = [&](const std::string& fault) {
      Fail(Verdict::kDiffers, trial, absl::StrCat("the output '", pair.name, "' ", fault));
      counts = true;
    };
    if (!pair.fault.empty()) {
      fail(pair.fault);
      continue;
    }
    Tally& tally = TallyOf(pair.name);
    const Grain grain = traits_.OfOutput(pair.output, actual.size());
    if (grain.is_random && pair.expected.scalar_type() == pair.actual.scalar_type() &&
        (grain.has_random_size ? pair.expected.dim() == pair.actual.dim()
                               : pair.expected.sizes() == pair.actual.sizes())) {
      tally.LeaveOut("depends on random numbers, so only its type was compared");
      counts = true;
      continue;
    }
    program::Tolerance tolerance = ToleranceFor(pair.expected, pair.actual, grain, options_);
    program::Difference difference = program::Compare(pair.expected, pair.actual, tolerance);
    const bool has_one_type = program::HaveOneType(pair.expected, pair.actual);
    if (!difference.fault.empty() && !HasOwnTolerance(options_)) {
      // Where rounding the inputs changes PyTorch's own result so much, the trial shows nothing.
      const double noise = Noise(trial, feeds, actual, pair, &pair - pairs.data());
      tolerance.absolute += AllowanceFor(noise, grain);
      difference = program::Compare(pair.expected, pair.actual, tolerance);
      if (std::isinf(noise) || (difference.fault.empty() && tolerance.absolute > ScaleOf(pair.expected, pair.actual))) {
        tally.LeaveOut("changes with the last bits of the inputs, in PyTorch too");
        continue;
      }
    }
    if (!difference.fault.empty()) fail(difference.fault);
    if (has_one_type) counts |= tally.Add(pair, difference.max_error);
  }
  if (counts) AddOnce(report_.trials, program::ToString(trial.sizes));
}

// How far the expected tensor moves when the inputs are rounded otherwise: infinitely if a shape or an integer changes.
double Judge::Noise(const Trial& trial, const program::Feeds& feeds, const std::vector<program::NamedValue>& actual,
                    const Pair& pair, size_t position) {
  if (!nudged_) {
    nudged_.emplace();
    for (const program::Feeds& near : Nudged(feeds, traits_.OfWhole())) {
      try {
        const program::Sample sample =
            MakeSample(program_.interface(), inputs_, trial.sizes, program::Filling::kExample, near);
        nudged_->push_back(PairUp(program_.Run(sample.arguments), actual));
      } catch (const std::exception& exception) {
        rejection_ = aten::Summarize(exception);
      }
    }
  }
  double noise = 0;
  for (const std::vector<Pair>& pairs : *nudged_) {
    if (position >= pairs.size() || !pairs[position].expected.defined()) return INFINITY;
    const at::Tensor& moved = pairs[position].expected;
    if (!program::HaveOneType(pair.expected, moved)) return INFINITY;
    const double error = program::Compare(pair.expected, moved, {}).max_error;
    if (error > 0 && !moved.is_floating_point()) return INFINITY;
    if (std::isfinite(error)) noise = std::max(noise, error);
  }
  return noise;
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
  if (!first_differing_) return std::nullopt;
  program::Sample sample = first_differing_();
  sample.feeds = WithWeights(std::move(sample.feeds));
  return sample;
}

bool Judge::LacksValues() const {
  return report_.trials.empty() || std::ranges::any_of(tallies_, &Tally::was_only_nan);
}

Report Judge::Finish() && {
  for (const Tally& tally : tallies_) {
    report_.outputs.push_back(tally.output());
    if (std::string note = tally.Note(); report_.agrees() && !note.empty()) report_.notes.push_back(std::move(note));
  }
  std::erase_if(report_.skipped, [&](const auto& sizes) { return std::ranges::count(report_.trials, sizes) > 0; });
  if (report_.agrees() && LacksValues()) {
    const auto nan = std::ranges::find_if(tallies_, &Tally::was_only_nan);
    const std::string why = nan != tallies_.end() ? nan->Note()
                            : tallies_.empty()    ? "the model returns no tensor"
                                                  : tallies_.front().Note();
    report_.verdict = Verdict::kInconclusive;
    report_.notes.clear();
    report_.mismatches.push_back({.reason = absl::StrCat("there was nothing to compare: ", why),
                                  .hint = "verify on inputs for which the model gives a result (docs/verifying.md)"});
  }
  return std::move(report_);
}

}  // namespace tsonnx::verify
