#pragma once

#include <absl/status/statusor.h>
#include <torch/csrc/jit/api/module.h>
#include <tsonnx/custom.h>
#include <tsonnx/diagnostic.h>
#include <tsonnx/mode.h>
#include <tsonnx/model.h>
#include <tsonnx/rewrite.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// No export throws, changes its arguments or keeps state, so several may run at once.

namespace torch::nn {
class Module;
}

namespace tsonnx {

// One argument of the exported function.
class TSONNX_API Input {
 public:
  // By example. Tensors and numbers become inputs of the file, also from inside tuples, lists and dicts.
  Input(at::Tensor example) : value_(std::move(example)) {}
  Input(c10::IValue example) : value_(std::move(example)) {}

  // As on the command line: "image:float32[batch=1,3,224,224]". Export reports any mistake in it.
  static Input Spec(std::string text) { return {Kind::kSpec, std::move(text)}; }

  // A value that is baked into the file.
  static Input Constant(c10::IValue value) { return {Kind::kConstant, std::move(value)}; }

 private:
  friend struct api::Access;
  enum class Kind : uint8_t { kExample, kSpec, kConstant };
  Input(Kind kind, c10::IValue value) : kind_(kind), value_(std::move(value)) {}

  Kind kind_ = Kind::kExample;
  c10::IValue value_;
};

// The sizes that a dynamic axis may have, both ends included.
struct AxisRange {
  int64_t min = 0;
  int64_t max = INT64_MAX;
};

// Later releases add fields at the end, so set these by name.
struct ExportOptions {
  std::vector<Input> inputs;       // in argument order; if empty, those that a traced module has stored
  std::string method = "forward";  // or "encoder.forward"; in a .pt2, chooses among programs

  // These name the flattened values, from the first on.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  // The names of dynamic axes, by input or output name and axis. Axes with one name are equal, and one named
  // "past + length" or "16*n" follows those.
  std::map<std::string, std::map<int64_t, std::string>> dynamic_axes;

  int opset = 20;
  std::map<std::string, int> custom_opsets;  // a domain that is not listed has version 1

  bool export_params = true;                 // off: the weights are inputs, and not in the file
  bool keep_initializers_as_inputs = false;  // on: they are in the file, and inputs may override them
  bool fold_weights = true;                  // off: every weight stays as it is, under its own name
  bool optimize = true;                      // off: only the rewrites that a valid file needs
  bool stft_as_convolution = false;          // for runtimes without STFT
  bool strict = true;                        // off: failing ONNX's strict check is only a warning
  bool source_lines = false;                 // on: nodes record their source path and line
  bool allow_baked = false;                  // on: a read that a trace cannot follow is checked in the file

  std::map<std::string, custom::Symbolic> symbolics;  // by operator: "my::op" in all overloads, or "aten::add.Tensor"
  std::vector<custom::Pass> passes;

  // Gets the graph after each stage, in ONNX's text form.
  std::function<void(std::string_view stage, std::string_view text)> dump;

  Mode mode = Mode::kUnspecified;
  std::map<std::string, AxisRange> axis_ranges;  // by the axis's name
  std::map<std::string, std::string> metadata;   // becomes the file's metadata_props
  std::vector<custom::Rewrite> rewrites;         // in this order within a stage, and after `passes`

  // Called now and then on the exporting thread, with "loading", "recording", "lowering", "rewriting" or "checking".
  // Returning false cancels the export.
  std::function<bool(std::string_view stage)> progress;

  // docs/targets.md, and docs/shrinking.md
  std::string target = "onnxruntime";  // or "standard", or "openvino"
  std::vector<std::string> without;    // ONNX operators that the file must not have
  std::string precision = "float32";   // or "float16"
  std::string quantize;                // "int8" or "int4", for the weights

  bool state = false;                // on: what one call leaves for the next is inputs and outputs (docs/state.md)
  bool extra_files = false;          // on: those of an archive that are text become metadata
  std::string cut_at;                // the path of a submodule, whose result is then the file's
  std::vector<std::string> outputs;  // to keep: names of outputs, or of any values, in the file without this option
};

TSONNX_API absl::StatusOr<Model> Export(const torch::jit::Module& module, const ExportOptions& options = {});
TSONNX_API absl::StatusOr<Model> Export(const std::shared_ptr<torch::jit::Graph>& graph, const ExportOptions& options);

// A TorchScript archive, whose code loading can run, or a .pt2, whose own inputs `options` may narrow.
TSONNX_API absl::StatusOr<Model> Export(const std::filesystem::path& archive, const ExportOptions& options = {});

// The same for the bytes of an archive, which are not needed once it returns.
TSONNX_API absl::StatusOr<Model> ExportFromMemory(std::string_view archive, const ExportOptions& options = {});

// Exports what C++ code does with options.inputs, which must be example tensors. It calls the code several times: at
// other sizes, to find how its integers follow the dynamic axes, and on other values, to check the result
// (docs/cpp.md).
using Callable = std::function<std::vector<at::Tensor>(const std::vector<at::Tensor>&)>;
TSONNX_API absl::StatusOr<Model> Trace(const Callable& callable, const ExportOptions& options);

// The same for code that calls `module`, which runs in eval mode and lends its names to the weights.
TSONNX_API absl::StatusOr<Model> Trace(const std::shared_ptr<torch::nn::Module>& module, const Callable& callable,
                                       const ExportOptions& options);

// Calls a method of a script module, and throws what that throws. In traced code, it keeps the method's control flow.
TSONNX_API c10::IValue CallScript(const torch::jit::Module& module, std::vector<c10::IValue> arguments,
                                  const std::string& method = "forward");

}  // namespace tsonnx
