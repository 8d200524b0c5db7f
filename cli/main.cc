#include <c10/util/Exception.h>
#include <dlfcn.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>
#include <new>

#include "cli/commands.h"
#include "lib/program/failure.h"

namespace tsonnx::cli {
namespace {

constexpr int kExitRefused = 1;
constexpr int kExitUsage = 2;

// libtorch's own warnings are about running the model, and quote C++ sources.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

void AddArchive(CLI::App& command, Flags& flags) {
  command.add_option("archive", flags.archive, "A torch.export program (.pt2), or TorchScript (.pt)")->required();
  command
      .add_option("--method", flags.method,
                  "The method to use, such as encoder.forward, or the program in a .pt2 with several")
      ->capture_default_str();
  command.add_option("--load-library", flags.libraries, "A shared library that defines operators; may repeat")
      ->allow_extra_args(false);
}

void AddInputs(CLI::App& command, Flags& flags) {
  // Read as one word each: CLI11 would take a shape in brackets for a list of values.
  command
      .add_option_function<std::string>(
          "-i,--input", [&flags](const std::string& spec) { flags.inputs.push_back(spec); },
          "One for each argument, in order: 'image:float32[batch=1,3,224,224]'. A named axis is dynamic")
      ->trigger_on_parse();
  const std::map<std::string, Mode> modes = {
      {"eval", Mode::kEval}, {"training", Mode::kTraining}, {"preserve", Mode::kPreserve}};
  command
      .add_option_function<std::string>(
          "--mode", [&flags, modes](const std::string& name) { flags.mode = modes.at(name); },
          "How dropout and norms act. By default as in eval mode, and a trace made in training mode is refused")
      ->check(CLI::IsMember(modes));
}

void AddVerifyOptions(CLI::App& command, VerifyOptions& options) {
  command.add_option("--data", options.data, "Verify on the arrays of a .npz file, named as the inputs; may repeat")
      ->allow_extra_args(false);
  command.add_option("--rtol", options.rtol, "A fixed relative tolerance, in place of one that follows the model")
      ->check(CLI::NonNegativeNumber);
  command.add_option("--atol", options.atol, "A fixed absolute tolerance")->check(CLI::NonNegativeNumber);
  command.add_option("--runtime-library", options.runtime_libraries, "Custom operators for ONNX Runtime; may repeat")
      ->allow_extra_args(false);
}

void AddTarget(CLI::App& command, Flags& flags) {
  const auto note = [&flags](const std::string& /*value*/) { flags.names_a_target = true; };
  command.add_option("--target", flags.target, "The runtime: onnxruntime, standard or openvino")
      ->capture_default_str()
      ->each(note);
  command.add_option("--without", flags.without, "ONNX operators that it lacks, as in Gelu,Einsum")
      ->each(note)
      ->delimiter(',')
      ->allow_extra_args(false);
}

void AddExportOptions(CLI::App& command, Flags& flags) {
  command.add_option("-o,--output", flags.onnx, "The ONNX file; by default the archive's name with .onnx");
  command.add_option("--output-name", flags.output_names, "Names the next output; may repeat")->allow_extra_args(false);
  const auto add_metadata = [&flags](const std::string& entry) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos ||
        !flags.metadata.emplace(entry.substr(0, equals), entry.substr(equals + 1)).second) {
      throw CLI::ValidationError("--metadata takes KEY=VALUE, and each key once");
    }
  };
  command
      .add_option_function<std::string>("--metadata", add_metadata, "KEY=VALUE, for the file's metadata; may repeat")
      ->trigger_on_parse();
  command.add_option("--opset", flags.opset,
                     "From 11 on, and tested up to 23; by default 20, or 21 where quantizing needs it");
  AddTarget(command, flags);
  command.add_option("--precision", flags.precision, "float16, for half weights and arithmetic")->capture_default_str();
  command.add_option("--quantize", flags.quantize, "int8 or int4, for the weights");
  command.add_flag("--state", flags.state, "Make inputs and outputs of what one call leaves for the next");
  command.add_flag("--extra-files", flags.extra_files, "Carry those of the archive that are text into the metadata");
  command.add_option("--cut-at", flags.cut_at, "End the model with the result of this submodule");
  command.add_option("--outputs", flags.outputs, "Keep only these outputs or values, as in logits,encoder/Relu")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--verify", flags.verify, "Compare ONNX Runtime with libtorch before writing");
  command.add_flag("--external-data", flags.external_data, "Put the weights in a second file, as happens over 2 GB");
  command.add_flag("--keep-initializers-as-inputs", flags.keep_initializers_as_inputs, "Let inputs override weights");
  command.add_flag("--stft-as-convolution", flags.stft_as_convolution, "For runtimes without STFT");
  command.add_flag("--source-lines", flags.source_lines, "Record each node's source path and line in the file");
  const auto turns_off = [&](const std::string& name, bool& flag, const std::string& help) {
    command.add_flag_callback(name, [&flag] { flag = false; }, help);
  };
  turns_off("--no-params", flags.export_params, "Make the weights inputs, and leave them out");
  turns_off("--no-fold-weights", flags.fold_weights, "Keep every weight as it is, under its own name");
  turns_off("--no-optimize", flags.optimize, "Make only the rewrites that a valid file needs");
  turns_off("--no-strict", flags.strict, "Only warn if ONNX's strict check fails");
  command.add_option("--dump", flags.dump, "Write the graph after each stage into this folder, as text");
}

void LoadLibraries(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const std::string file = std::filesystem::exists(path) ? std::filesystem::absolute(path).string() : path;
    if (dlopen(file.c_str(), RTLD_LAZY) == nullptr) ir::Refuse("cannot load the library '", path, "': ", dlerror());
  }
}

void Print(Outcome& outcome, bool as_json) {
  std::ostream& out = outcome.leaves_stdout_alone ? std::cerr : std::cout;
  if (as_json) {
    outcome.facts["ok"] = outcome.errors.empty();
    outcome.facts["errors"] = ToJson(outcome.errors);
    outcome.facts["warnings"] = ToJson(outcome.warnings);
    out << outcome.facts.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
    return;
  }
  for (const Diagnostic& warning : outcome.warnings) std::cerr << Format(warning, "warning") << '\n';
  out << outcome.text << std::flush;
  for (const Diagnostic& error : outcome.errors) std::cerr << Format(error, "error") << '\n';
}

// abseil's hash tables cannot be destroyed after a failed allocation, so the process ends without unwinding.
void ExitWhenOutOfMemory(bool as_json) {
  constexpr size_t kMemoryToReport = size_t{1} << 20;
  static std::vector<char> reserve(kMemoryToReport);
  static const bool kAsJson = as_json;
  std::set_new_handler([] {
    std::set_new_handler(nullptr);
    reserve = std::vector<char>();
    Outcome outcome;
    outcome.errors.push_back({.reason = "out of memory"});
    Print(outcome, kAsJson);
    std::cout.flush();
    std::_Exit(kExitRefused);
  });
}

int Main(int argc, char** argv) {
  CLI::App app("Exports PyTorch models to ONNX.", "tsonnx");
  app.set_version_flag("--version", "tsonnx " TSONNX_VERSION);
  app.require_subcommand(1);

  Flags flags;
  void (*run)(const Flags&, Outcome&) = nullptr;
  const auto add = [&](const std::string& name, auto* function, const std::string& help) -> CLI::App& {
    CLI::App& command = *app.add_subcommand(name, help)->callback([&run, function] { run = function; });
    command.add_flag("--json", flags.as_json, "Print one JSON object in place of all text");
    return command;
  };
  CLI::App& exporting = add("export", RunExport, "Write an archive as an ONNX file");
  AddArchive(exporting, flags);
  AddInputs(exporting, flags);
  AddExportOptions(exporting, flags);
  AddVerifyOptions(exporting, flags.verifying);
  CLI::App& verifying = add("verify", RunVerify, "Run an ONNX file in ONNX Runtime beside libtorch, at several sizes");
  AddArchive(verifying, flags);
  verifying.add_option("onnx", flags.onnx, "The ONNX file")->required();
  AddInputs(verifying, flags);
  AddVerifyOptions(verifying, flags.verifying);
  CLI::App& inspecting =
      add("inspect", RunInspect, "Show the inputs, weights and operators of an archive or an ONNX file");
  AddArchive(inspecting, flags);
  inspecting.get_option("archive")->description("A torch.export program (.pt2), TorchScript (.pt), or an ONNX file");
  AddInputs(inspecting, flags);
  AddTarget(inspecting, flags);
  AddTarget(add("ops", RunOps, "Print the table of supported operators"), flags);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    std::cerr << Format({.reason = error.what(), .hint = "see tsonnx --help"}, "error") << '\n';
    return kExitUsage;
  }

  std::signal(SIGXFSZ, SIG_IGN);  // so that a file size limit is an error like a full disk
  ExitWhenOutOfMemory(flags.as_json);
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard silenced(&silence);
  Outcome outcome;
  const absl::Status status = program::Catching([&] {
    LoadLibraries(flags.libraries);
    run(flags, outcome);
  });
  std::ranges::copy(Diagnostics(status), std::back_inserter(outcome.errors));
  Print(outcome, flags.as_json);
  if (run == RunExport && !flags.as_json && !outcome.errors.empty()) {
    std::cerr << '\'' << program::Printable(flags.archive) << "' was not exported\n";
  }
  if (!std::cout.flush()) {
    std::cerr << Format({.reason = "cannot write to the standard output: " + std::generic_category().message(errno)},
                        "error")
              << '\n';
    return kExitRefused;
  }
  return outcome.errors.empty() ? 0 : kExitRefused;
}

}  // namespace

}  // namespace tsonnx::cli

int main(int argc, char** argv) { return tsonnx::cli::Main(argc, argv); }
