#include <sys/stat.h>
#include <tsonnx/export.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "cli/commands.h"
#include "lib/api/convert.h"
#include "lib/program/failure.h"
#include "lib/serialize/state_file.h"
#include "lib/verify/report_text.h"
#include "lib/verify/verify.h"

namespace tsonnx::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBytesWorthProgress = 256'000'000;

volatile std::sig_atomic_t interrupted = 0;

// What an earlier run has left there would pass for stages of this one.
void RemoveDumps(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != 2 || name[2] != '-' || !name.ends_with(".txt") ||
        !entry.is_regular_file())
      continue;
    std::string bracket;
    std::string field;
    if (std::ifstream(entry.path()) >> bracket >> field && bracket == "<" && field == "ir_version:")
      fs::remove(entry.path());
  }
}

bool IsStandardOutput(const fs::path& path) {
  struct stat ours{};
  struct stat theirs{};
  return fstat(STDOUT_FILENO, &ours) == 0 && stat(path.c_str(), &theirs) == 0 && ours.st_dev == theirs.st_dev &&
         ours.st_ino == theirs.st_ino;
}

// Any other ending is part of the name, as in "net_0.5".
fs::path DefaultOutput(fs::path archive) {
  constexpr std::array kSuffixes = {".bin", ".ckpt",   ".jit",         ".pt", ".pt2", ".pth",
                                    ".ptl", ".script", ".torchscript", ".ts", ".zip"};
  if (std::ranges::count(kSuffixes, absl::AsciiStrToLower(archive.extension().string())) > 0)
    archive.replace_extension();
  return archive += ".onnx";
}

// One line on a terminal, once the work has taken a while.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() {
    if (is_shown_) std::cerr << "\r\x1b[K";
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void Show(const std::string& text, bool will_be_long = false) {
    const bool is_long = will_be_long || std::chrono::steady_clock::now() - start_ > std::chrono::seconds(1);
    static const bool kIsTerminal = isatty(STDERR_FILENO) != 0;
    is_shown_ = is_long && kIsTerminal;
    if (is_shown_ && text != std::exchange(text_, text)) std::cerr << '\r' << text << "\x1b[K";
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string text_;
  bool is_shown_ = false;
};

Model ExportShowingProgress(const Flags& flags) {
  ExportOptions options = OptionsFrom(flags);
  ProgressLine line;
  if (!flags.as_json) {
    options.progress = [&](std::string_view stage) {
      line.Show(std::string(stage));
      return true;
    };
  }
  return program::Check(Export(flags.archive, options));
}

// A signal abandons the save between two chunks, so that it can clean up after itself.
void Save(const Model& model, const fs::path& path, const Flags& flags) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, [](int) { interrupted = 1; });
  ProgressLine line;
  const auto progress = [&](uint64_t written, uint64_t total) {
    if (!flags.as_json)
      line.Show(absl::StrFormat("writing %.1f GB: %d%%", total / 1e9, written * 100 / std::max<uint64_t>(total, 1)),
                total >= kBytesWorthProgress);
    return interrupted == 0;
  };
  program::Check(model.Save(path, {.external_data = flags.external_data, .progress = progress}));
}

void Tell(const Report& report, Outcome& outcome) {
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

void VerifyAndTell(const Flags& flags, const std::function<Report(VerifyOptions)>& run, Outcome& outcome) {
  ProgressLine line;
  VerifyOptions options = flags.verifying;
  options.progress = [&](uint64_t done, uint64_t total) {
    if (!flags.as_json) line.Show(absl::StrCat("verifying: trial ", done + 1, " of ", total));
    return true;
  };
  Tell(run(std::move(options)), outcome);
}

void TellIfTraced(const program::Program& program, Outcome& outcome) {
  const bool traced = program.IsTrace();
  outcome.facts["traced"] = traced;
  if (!traced) return;
  outcome.Line("note: a traced archive is exported as it is, and verified only against what it holds");
  outcome.Line("  a size or a branch that tracing baked in may differ from the original model");
}

}  // namespace

ExportOptions OptionsFrom(const Flags& flags) {
  ExportOptions options{.method = flags.method,
                        .output_names = flags.output_names,
                        .export_params = flags.export_params,
                        .keep_initializers_as_inputs = flags.keep_initializers_as_inputs,
                        .fold_weights = flags.fold_weights,
                        .optimize = flags.optimize,
                        .stft_as_convolution = flags.stft_as_convolution,
                        .strict = flags.strict,
                        .source_lines = flags.source_lines,
                        .mode = flags.mode,
                        .metadata = flags.metadata,
                        .target = flags.target,
                        .without = flags.without,
                        .precision = flags.precision,
                        .quantize = flags.quantize,
                        .state = flags.state,
                        .extra_files = flags.extra_files,
                        .cut_at = flags.cut_at,
                        .outputs = flags.outputs};
  options.opset = flags.opset.value_or(api::DefaultOpset(options));
  for (const std::string& spec : flags.inputs) options.inputs.push_back(Input::Spec(spec));
  if (flags.dump) {
    options.dump = [folder = fs::path(*flags.dump), count = 0](std::string_view stage, std::string_view text) mutable {
      fs::create_directories(folder);
      if (count == 0) RemoveDumps(folder);
      const fs::path path = folder / absl::StrFormat("%02d-%s.txt", count++, stage);
      ir::Require((std::ofstream(path) << text << std::flush).good(), "cannot write '", path.string(), "'");
    };
  }
  return options;
}

void RunExport(const Flags& flags, Outcome& outcome) {
  outcome.leaves_stdout_alone = IsStandardOutput(flags.onnx);
  const Model model = ExportShowingProgress(flags);
  outcome.warnings = model.warnings();
  const auto& impl = api::Access::Impl(model);
  if (flags.verify || !flags.verifying.data.empty()) {
    VerifyAndTell(flags, [&](const VerifyOptions& options) { return program::Check(Verify(model, options)); }, outcome);
  }
  if (!outcome.errors.empty()) return;

  const fs::path path = flags.onnx.empty() ? DefaultOutput(flags.archive) : fs::path(flags.onnx);
  Save(model, path, flags);
  const serialize::Summary& summary = impl.exported.summary;
  outcome.Line(absl::StrCat("wrote ", path.string(), ": ", summary.nodes, " nodes, opset ", summary.opset));
  if (!impl.exported.graph->first_state.empty()) {
    outcome.Line(absl::StrCat("wrote ", serialize::StatePath(path).string(), ": the first state"));
    outcome.facts["state_file"] = serialize::StatePath(path).string();
  }
  outcome.facts.update({{"file", path.string()}, {"assumptions", ToJson(model.assumptions())}});
  Tell(summary, outcome);
  for (const Diagnostic& assumption : model.assumptions()) {
    absl::StrAppend(&outcome.text, Format(assumption, "assumption"), "\n");
  }
  TellIfTraced(*impl.job.program, outcome);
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
