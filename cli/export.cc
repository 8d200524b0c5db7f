#include <sys/stat.h>
#include <tsonnx/export.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "cli/commands.h"
#include "cli/progress_line.h"
#include "lib/api/convert.h"
#include "lib/program/failure.h"
#include "lib/serialize/state_file.h"

namespace tsonnx::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBytesWorthProgress = 256'000'000;

volatile std::sig_atomic_t interrupted = 0;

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

}  // namespace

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
  const serialize::Summary& summary = impl.exported.summary.get();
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

}  // namespace tsonnx::cli
