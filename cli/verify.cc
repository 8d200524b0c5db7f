#include "lib/verify/verify.h"

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/progress_line.h"
#include "lib/api/convert.h"
#include "lib/verify/report_text.h"

namespace tsonnx::cli {
namespace {

void TellReport(const Report& report, Outcome& outcome) {
  for (const std::string& line : verify::Lines(report)) outcome.Line(line);
  Json& facts = outcome.facts["verify"] = {{"verdict", verify::Name(report.verdict)},
                                           {"trials", report.trials},
                                           {"skipped", report.skipped},
                                           {"notes", report.notes},
                                           {"max_errors", Json::object()},
                                           {"cosines", Json::object()},
                                           {"top1", Json::object()}};
  for (const Report::Output& output : report.outputs) {
    if (output.compared > 0) facts["max_errors"][output.name] = output.max_error;
    if (output.cosine) facts["cosines"][output.name] = *output.cosine;
    if (output.top1) facts["top1"][output.name] = *output.top1;
  }
  outcome.errors = report.mismatches;
}

}  // namespace

void VerifyAndTell(const Flags& flags, const std::function<Report(VerifyOptions)>& run, Outcome& outcome) {
  ProgressLine line;
  VerifyOptions options = flags.verifying;
  options.progress = [&](uint64_t done, uint64_t total) {
    if (!flags.as_json) line.Show(absl::StrCat("verifying: trial ", done + 1, " of ", total));
    return true;
  };
  TellReport(run(std::move(options)), outcome);
}

void RunVerify(const Flags& flags, Outcome& outcome) {
  const ExportOptions declared = OptionsFrom(flags);
  const driver::Job job = api::ToJob(api::OpenArchive(flags.archive, declared), declared);
  const auto run = [&](VerifyOptions options) {
    options.file = flags.onnx;
    api::RequireIntactWeights(*job.program);
    return verify::VerifyFile(job, options);
  };
  VerifyAndTell(flags, run, outcome);
  TellIfTraced(*job.program, outcome);
}

}  // namespace tsonnx::cli
