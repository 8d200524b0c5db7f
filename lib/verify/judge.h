#pragma once

#include <tsonnx/verify.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/verify/noise.h"
#include "lib/verify/session.h"
#include "lib/verify/streaming.h"
#include "lib/verify/tally.h"
#include "lib/verify/trials.h"

namespace tsonnx::verify {

// Runs trials on both sides, and keeps the score.
class Judge {
 public:
  // Whether the first thing that tsonnx's own export does otherwise than PyTorch on a sample is to order some values.
  using HasTies = std::function<bool(const program::Sample&)>;

  Judge(const program::Program& program, const program::Inputs& inputs, const Traits& traits, const Session& session,
        const VerifyOptions& options, HasTies has_ties, const program::Feeds& first_state);

  // Says whether PyTorch takes any of its candidates; `rejection` says why not.
  bool Try(const Trial& trial);
  const std::string& rejection() const { return rejection_; }

  bool has_found_fault() const { return !report_.agrees(); }
  std::optional<program::Sample> FirstDifferingSample() const;
  bool LacksValues() const;  // whether all outputs were empty so far, or one could never be compared

  Report Finish() &&;

 private:
  // One sample on both sides. What explains a difference is only computed once there is one.
  struct Run {
    const Trial& trial;
    const Candidate& candidate;
    const program::Feeds& feeds;
    std::vector<program::NamedValue> actual;
    std::optional<Noise> noise;
    std::optional<bool> has_ties;
  };

  program::Sample WithWeights(program::Sample sample) const;
  std::vector<program::NamedValue> RunFile(program::Feeds feeds);
  std::vector<program::NamedValue> InTheModelsOrder(const std::vector<program::NamedValue>& outputs);
  bool MeasureLoss(const Trial& trial, const Pair& pair);
  void Compare(Run run, const c10::IValue& expected);
  bool CompareOutput(Run& run, Pair pair, size_t position);
  bool IsExplained(Run& run, const Pair& pair, size_t position, const program::Difference& difference);
  Tally& TallyOf(const std::string& name);
  void Fail(Report::Verdict verdict, const Trial& trial, std::string_view why);

  const program::Program& program_;
  const program::Inputs& inputs_;
  const Traits& traits_;
  const Session& session_;
  const VerifyOptions& options_;
  HasTies has_ties_;

  std::optional<Streaming> streaming_;
  double largest_loss_ = 0;
  Report report_;
  std::vector<Tally> tallies_;
  std::string rejection_;
  Candidate first_differing_;
  bool file_has_other_dtypes_ = false;  // another tool has converted it, inputs and all
};

}  // namespace tsonnx::verify
