#include "lib/verify/verify.h"

#include <array>

#include "absl/strings/match.h"
#include "lib/aten/aten_bridge.h"
#include "lib/lowering/state_ports.h"
#include "lib/program/failure.h"
#include "lib/serialize/state_file.h"
#include "lib/verify/culprit.h"
#include "lib/verify/file_interface.h"
#include "lib/verify/judge.h"
#include "lib/verify/user_inputs.h"

namespace tsonnx::verify {
namespace {

using Opener = std::function<std::unique_ptr<Session>(const Session::Settings&)>;

Session::Settings SettingsFor(const VerifyOptions& options, bool is_quantized) {
  return {.library = options.onnxruntime,
          .operator_libraries = options.runtime_libraries,
          .exact_integer_sums = is_quantized};
}

// Root mean square errors beside root mean square values; docs/shrinking.md states them.
double AllowedLoss(std::string_view shrinking) {
  if (absl::StrContains(shrinking, "int4")) return 0.75;
  if (absl::StrContains(shrinking, "int8")) return 0.25;
  return shrinking.empty() ? 0 : 0.05;
}

program::Feeds FirstStateOf(const driver::Job& job, const ir::Model* graph, const VerifyOptions& options) {
  if (job.state == program::State::kKept && !options.file.empty()) return ReadStateFile(options.file);
  program::Feeds state;
  for (const auto& [name, data] : graph != nullptr && job.first_state.empty() ? graph->first_state : job.first_state)
    state[name] = aten::ToAten(data);
  return state;
}

class Verifier {
 public:
  // `session` may be null. Otherwise it is the file, as `open` gives it for a model that is not quantized.
  Verifier(const driver::Job& job, const VerifyOptions& options, const Opener& open, std::unique_ptr<Session> session)
      : job_(job),
        options_(options),
        inputs_(DeclareInputs(job.program->interface(), job.declaration)),
        graph_(driver::LowerJob(job, inputs_).model),
        traits_(graph_ != nullptr ? TraitsOf(*graph_) : Traits{}),
        session_(session != nullptr && !traits_.OfWhole().is_quantized
                     ? std::move(session)
                     : open(SettingsFor(options, traits_.OfWhole().is_quantized))),
        judge_(*job.program, inputs_, traits_, *session_, options, std::bind_front(&Verifier::HasTies, this),
               FirstStateOf(job, graph_.get(), options)) {
    traits_.goes_by_names = graph_ != nullptr && (job.state != program::State::kRefused || !job.outputs.empty());
    traits_.allowed_loss = AllowedLoss(session_->Metadata(driver::kShrinkingKey));
    for (const lowering::Argument& input : session_->inputs()) {
      traits_.inputs.try_emplace(input.name, Use{.steers_sizes = true});
    }
  }

  Report Run() && {
    const auto is_fragile = [](const program::OperatorUse& use) { return program::TrustsItsOperands(use.name); };
    const Planner planner(*job_.program, inputs_, traits_,
                          std::ranges::any_of(job_.program->Operators(*driver::RegistryOf(job_)), is_fragile));
    if (options_.inputs.empty() && options_.data.empty()) {
      TryDrawnInputs(planner);
    } else {
      TryUserInputs();
    }
    const std::optional<program::Sample> differing = judge_.FirstDifferingSample();
    Report report = std::move(judge_).Finish();
    if (graph_ == nullptr)
      report.notes.emplace_back(
          "tsonnx cannot export the model, so it knows nothing of its tables, branches, dtypes and random numbers");
    if (differing && traits_.allowed_loss == 0) Explain(*differing, report);
    return report;
  }

 private:
  void Announce(size_t done, size_t total) const {
    if (!options_.progress || options_.progress(done, total)) return;
    throw program::Failure({{.reason = "verifying was interrupted"}}, absl::StatusCode::kCancelled);
  }

  // The user wants figures for all of them, so a fault does not end it.
  void TryUserInputs() {
    const std::vector<Trial> trials = UserTrials(*job_.program, inputs_, session_->inputs(), options_);
    for (const Trial& trial : trials) {
      Announce(&trial - trials.data(), trials.size());
      if (!judge_.Try(trial)) ir::Refuse("cannot verify ", trial.what, ": the model fails (", judge_.rejection(), ")");
    }
  }

  void TryDrawnInputs(const Planner& planner) {
    const std::vector<program::Sizes> candidates = StartingSizes(inputs_);
    const auto start =
        std::ranges::find_if(candidates, [&](const auto& sizes) { return judge_.Try(planner.Example(sizes)); });
    if (start == candidates.end()) {
      ir::Require(!absl::StrContains(judge_.rejection(), "libtorch does not define"),
                  "cannot verify: ", judge_.rejection());
      ir::RefuseWithHint(
          absl::StrCat("cannot verify: PyTorch rejects the inputs at ", program::ToString(candidates.front()), " (",
                       judge_.rejection(), ")"),
          "give each dynamic axis an example size, as in float32[batch=2,length=16], or give real inputs");
    }
    std::vector<Trial> trials = planner.OtherValues(*start);
    std::ranges::move(planner.OtherSizes(*start, graph_.get()), std::back_inserter(trials));
    for (size_t i = 0; i < trials.size() && !judge_.has_found_fault(); ++i) {
      Announce(i + 1, trials.size() + 1);
      judge_.Try(trials[i]);
    }
    for (const Trial& trial : planner.ExtremeValues(*start)) {
      if (!judge_.has_found_fault() && judge_.LacksValues()) judge_.Try(trial);
    }
  }

  bool HasTies(const program::Sample& sample) const {
    const auto found = program::Catching([&] { return FirstDivergingOperator(job_, sample, options_); });
    constexpr std::array kOrdering = {"aten::topk",     "aten::sort",   "aten::argsort",
                                      "aten::kthvalue", "aten::median", "aten::mode"};
    return found.ok() && found->has_value() && std::ranges::count(kOrdering, (*found)->op) > 0;
  }

  // Of another file, only the weights can be told apart. Beyond that it may share a fault with our own export.
  void Explain(const program::Sample& sample, Report& report) const {
    const auto found = program::Catching([&] {
      const std::optional<Diagnostic> weight =
          options_.file.empty() ? std::nullopt : FirstDifferingWeight(job_, options_);
      return weight ? weight : FirstDivergingOperator(job_, sample, options_);
    });
    if (found.ok() && found->has_value()) {
      report.mismatches.insert(report.mismatches.begin(), **found);
    } else {
      report.mismatches.back().hint = job_.program->interface().mismatch_hint;
    }
  }

  const driver::Job& job_;
  const VerifyOptions& options_;
  program::Inputs inputs_;
  std::unique_ptr<ir::Model> graph_;  // as lowered; null if the model cannot be exported
  Traits traits_;
  std::unique_ptr<Session> session_;
  Judge judge_;
};

}  // namespace

Report VerifyExport(driver::Job job, const driver::Exported& exported, const VerifyOptions& options) {
  job.dump = nullptr;
  job.progress = nullptr;
  ir::Require(!exported.has_rewritten_interface || !options.file.empty(),
              "cannot verify: a rewrite has changed the inputs or the outputs, so the model gives nothing to compare");
  if (!options.file.empty()) return VerifyFile(std::move(job), options);
  const target::Target runnable = job.passes.target.AlsoForOnnxRuntime();
  const bool is_for_others = runnable != std::exchange(job.passes.target, runnable);
  if (exported.has_dropout) job.program = job.program->WithoutDropout();
  const auto verify = [&](const driver::Job& variant, bool is_as_exported) {
    const Opener open = [&](const Session::Settings& settings) {
      return program::FailingAs(absl::StatusCode::kFailedPrecondition, [&] {
        return OpenInRuntime(is_as_exported ? *exported.graph : *driver::Run(variant).graph, settings);
      });
    };
    return Verifier(variant, options, open, nullptr).Run();
  };

  // Smaller weights would hide a small fault, so the same file without them is held to the usual tolerance first.
  if ((job.passes.float16 || job.passes.weight_bits != 0) && job.outputs.empty()) {
    driver::Job plain = job;
    plain.passes.float16 = false;
    plain.passes.weight_bits = 0;
    if (Report report = verify(plain, false); !report.agrees()) return report;
  }
  Report report = verify(job, !exported.has_dropout && !is_for_others);
  if (exported.has_dropout) report.notes.emplace_back("dropout is random, so both sides ran without it");
  if (is_for_others)
    report.notes.emplace_back("the file is for another runtime, so it ran with ONNX Runtime's workarounds added");
  return report;
}

Report VerifyFile(driver::Job job, const VerifyOptions& options, const Capture& capture) {
  const Opener open = [&](const Session::Settings& settings) {
    return program::FailingAs(absl::StatusCode::kFailedPrecondition,
                              [&] { return std::make_unique<Session>(options.file, settings); });
  };
  std::unique_ptr<Session> session = open(SettingsFor(options, /*is_quantized=*/false));
  std::vector<program::Weight> fed = job.program->Weights();  // by verify itself
  const program::Interface& interface = job.program->interface();
  const bool is_eager =
      interface.ran_in_eval_mode && !interface.program_inputs;  // its state is found only by an export
  const bool has_state = !is_eager && std::filesystem::exists(serialize::StatePath(options.file));
  for (const lowering::Argument& input : session->inputs()) {
    if (!has_state || !input.name.starts_with(lowering::kStatePrefix)) continue;
    job.state = program::State::kKept;
    fed.push_back({input.name});
  }
  AdoptInterface(*session, interface, fed, job.declaration);
  if (capture) job.program = capture(job);
  return Verifier(job, options, open, std::move(session)).Run();
}

std::vector<program::NamedValue> ExamplesForFile(const VerifyOptions& options) {
  return MakeExamples(Session(options.file, SettingsFor(options, /*is_quantized=*/false)));
}

}  // namespace tsonnx::verify
