#include <tsonnx/export.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "lib/api/convert.h"
#include "lib/ir/deferred.h"
#include "lib/program/failure.h"
#include "lib/verify/verify.h"

namespace tsonnx::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kBytesWorthProgress = 256'000'000;

volatile std::sig_atomic_t interrupted = 0;

ExportOptions OptionsFrom(const Flags& flags) {
  ExportOptions options{.method = flags.method,
                        .output_names = flags.output_names,
                        .opset = flags.opset,
                        .export_params = flags.export_params,
                        .keep_initializers_as_inputs = flags.keep_initializers_as_inputs,
                        .fold_weights = flags.fold_weights,
                        .optimize = flags.optimize,
                        .stft_as_convolution = flags.stft_as_convolution,
                        .strict = flags.strict,
                        .source_lines = flags.source_lines,
                        .mode = flags.mode};
  for (const std::string& spec : flags.inputs) options.inputs.push_back(Input::Spec(spec));
  if (flags.dump) {
    options.dump = [folder = fs::path(*flags.dump), count = 0](std::string_view stage, std::string_view text) mutable {
      fs::create_directories(folder);
      const fs::path path = folder / absl::StrFormat("%02d-%s.txt", count++, stage);
      ir::Require((std::ofstream(path) << text << std::flush).good(), "cannot write '", path.string(), "'");
    };
  }
  return options;
}

// Any other ending is part of the name, as in "net_0.5".
fs::path DefaultOutput(fs::path archive) {
  constexpr std::array kSuffixes = {".bin", ".ckpt",   ".jit",         ".pt", ".pth",
                                    ".ptl", ".script", ".torchscript", ".ts", ".zip"};
  if (std::ranges::count(kSuffixes, absl::AsciiStrToLower(archive.extension().string())) > 0)
    archive.replace_extension();
  return archive += ".onnx";
}

// A signal abandons the save between two chunks, so that it can clean up after itself.
void Save(const Model& model, const fs::path& path, bool external_data) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, [](int) { interrupted = 1; });
  bool shown = false;
  const auto progress = [&](uint64_t written, uint64_t total) {
    if (total >= kBytesWorthProgress && isatty(STDERR_FILENO) != 0) {
      std::cerr << absl::StrFormat("\rwriting %.1f GB: %d%%", total / 1e9, written * 100 / total);
      shown = true;
    }
    return interrupted == 0;
  };
  const absl::Status status = model.Save(path, {.external_data = external_data, .progress = progress});
  if (shown) std::cerr << "\r\x1b[K";
  program::Check(status);
}

void Tell(const Report& report, Outcome& outcome) {
  Json errors = Json::object();
  outcome.Line(absl::StrCat("ONNX Runtime ", report.agrees() ? "agrees" : "disagrees", " with libtorch at ",
                            absl::StrJoin(report.trials, "; ")));
  if (!report.skipped.empty()) outcome.Line(absl::StrCat("  PyTorch rejects ", absl::StrJoin(report.skipped, "; ")));
  for (const Report::Output& output : report.outputs) {
    outcome.Line(absl::StrFormat("  %s: largest error %.3g", output.name, output.max_error));
    errors[output.name] = output.max_error;
  }
  outcome.facts["verify"] = {{"trials", report.trials}, {"skipped", report.skipped}, {"max_errors", errors}};
  outcome.errors = report.mismatches;
}

void TellInterface(const ir::Model& model, Outcome& outcome) {
  const auto tell = [&](const std::string& side, const std::string& name, const ir::Type& type) {
    outcome.Line(absl::StrFormat("  %-6s %s: %s", side, name, type.ToString()));
    outcome.facts[side + "s"].push_back({{"name", name}, {"type", type.ToString()}});
  };
  for (const ir::Value* input : model.main.inputs) tell("input", input->name, input->type);
  for (const ir::OutputDeclaration& output : model.outputs) tell("output", output.name, output.type);
}

void TellIfTraced(const program::Program& program, Outcome& outcome) {
  const bool traced = program.IsTrace();
  outcome.facts["traced"] = traced;
  if (!traced) return;
  outcome.Line("note: a traced archive is exported as it is, and verified only against what it holds");
  outcome.Line("  a size or a branch that tracing baked in may differ from the original model");
}

}  // namespace

void RunExport(const Flags& flags, Outcome& outcome) {
  const Model model = program::Check(Export(flags.archive, OptionsFrom(flags)));
  outcome.warnings = model.warnings();
  const auto& impl = api::Access::Impl(model);
  if (flags.verify) {
    Tell(program::Check(Verify(model, flags.tolerances)), outcome);
    if (impl.exported.has_dropout) outcome.Line("  dropout is random, so both sides ran without it");
  }
  if (!outcome.errors.empty()) return;

  const fs::path path = flags.onnx.empty() ? DefaultOutput(flags.archive) : fs::path(flags.onnx);
  Save(model, path, flags.external_data);
  size_t nodes = 0;
  ir::ForEachNode(impl.exported.graph->main,
                  [&](const ir::Node& node) { nodes += ir::IsDeferredWeight(node) ? 0 : 1; });
  outcome.Line(absl::StrCat("wrote ", path.string(), ": ", nodes, " nodes, opset ", flags.opset));
  outcome.facts.update({{"file", path.string()},
                        {"nodes", nodes},
                        {"opset", flags.opset},
                        {"assumptions", ToJson(model.assumptions())}});
  TellInterface(*impl.exported.graph, outcome);
  for (const Diagnostic& assumption : model.assumptions()) {
    absl::StrAppend(&outcome.text, Format(assumption, "assumption"), "\n");
  }
  TellIfTraced(*impl.job.program, outcome);
}

void RunVerify(const Flags& flags, Outcome& outcome) {
  VerifyOptions options = flags.tolerances;
  options.file = flags.onnx;
  const ExportOptions declared = OptionsFrom(flags);
  const driver::Job job = api::ToJob(api::OpenArchive(flags.archive, declared), declared);
  Tell(verify::VerifyFile(job, options), outcome);
  TellIfTraced(*job.program, outcome);
}

}  // namespace tsonnx::cli
