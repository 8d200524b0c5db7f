#pragma once

#include <tsonnx/verify.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/verify/session.h"
#include "lib/verify/tally.h"
#include "lib/verify/trials.h"

namespace tsonnx::verify {

// Runs trials on both sides, and keeps the score.
class Judge {
 public:
  Judge(const program::Program& program, const program::Inputs& inputs, const Traits& traits, const Session& session,
        const VerifyOptions& options);

  // Says whether PyTorch takes any of its values; `rejection` says why not.
  bool Try(const Trial& trial);
  const std::string& rejection() const { return rejection_; }

  bool has_found_fault() const { return !report_.agrees(); }
  std::optional<program::Sample> FirstDifferingSample() const;
  bool LacksValues() const;  // whether all outputs were empty so far, or one was only NaN

  Report Finish() &&;

 private:
  program::Feeds WithWeights(program::Feeds feeds) const;
  void Compare(const Trial& trial, const program::Feeds& feeds, const c10::IValue& expected);
  double Noise(const Trial& trial, const program::Feeds& feeds, const std::vector<program::NamedValue>& actual,
               const Pair& pair, size_t position);
  Tally& TallyOf(const std::string& name);
  void Fail(Report::Verdict verdict, const Trial& trial, std::string_view why);

  const program::Program& program_;
  const program::Inputs& inputs_;
  const Traits& traits_;
  const Session& session_;
  const VerifyOptions& options_;

  Report report_;
  std::vector<Tally> tallies_;
  std::string rejection_;
  std::function<program::Sample()> first_differing_;
  std::optional<std::vector<std::vector<Pair>>> nudged_;  // PyTorch's results near the trial at hand, once needed
};

}  // namespace tsonnx::verify
