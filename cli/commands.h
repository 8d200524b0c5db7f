#pragma once

#include <tsonnx/diagnostic.h>
#include <tsonnx/mode.h>
#include <tsonnx/verify.h>

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "lib/serialize/summary.h"
#include "tsonnx/export.h"

namespace tsonnx::program {
class Program;
}  // namespace tsonnx::program

namespace tsonnx::cli {

using Json = nlohmann::ordered_json;

// Everything on the command line. Each command reads its own.
struct Flags {
  std::string archive;
  std::string onnx;
  std::string method = "forward";
  std::vector<std::string> inputs;
  std::vector<std::string> output_names;
  std::vector<std::string> libraries;
  std::map<std::string, std::string> metadata;
  Mode mode = Mode::kUnspecified;
  std::optional<int> opset;
  std::string target = "onnxruntime";
  std::vector<std::string> without;
  bool names_a_target = false;  // by either of these
  std::string precision = "float32";
  std::string quantize;
  bool state = false;
  bool extra_files = false;
  std::string cut_at;
  std::vector<std::string> outputs;
  bool external_data = false;
  bool export_params = true;
  bool keep_initializers_as_inputs = false;
  bool fold_weights = true;
  bool optimize = true;
  bool stft_as_convolution = false;
  bool strict = true;
  bool source_lines = false;
  std::optional<std::string> dump;
  bool as_json = false;
  bool verify = false;
  VerifyOptions verifying;
};

// What a command has to say, for people and for --json. Errors that it throws are added to those here.
struct Outcome {
  void Line(std::string_view line);  // escapes what a terminal should not see

  std::string text;
  bool leaves_stdout_alone = false;  // since the file goes there
  Json facts = Json::object();
  std::vector<Diagnostic> errors;
  std::vector<Diagnostic> warnings;
};

ExportOptions OptionsFrom(const Flags& flags);

Json ToJson(const std::vector<Diagnostic>& diagnostics);
void Tell(const serialize::Summary& summary, Outcome& outcome);

void VerifyAndTell(const Flags& flags, const std::function<Report(VerifyOptions)>& run, Outcome& outcome);
void TellIfTraced(const program::Program& program, Outcome& outcome);

void RunExport(const Flags& flags, Outcome& outcome);
void RunVerify(const Flags& flags, Outcome& outcome);
void RunInspect(const Flags& flags, Outcome& outcome);
void RunOps(const Flags& flags, Outcome& outcome);

}  // namespace tsonnx::cli
