#pragma once

#include <ATen/core/ivalue.h>
#include <absl/status/statusor.h>
#include <tsonnx/diagnostic.h>
#include <tsonnx/model.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tsonnx {

// Later releases add fields at the end, so set these by name.
struct VerifyOptions {
  // By default the tolerance follows the model's dtypes and each output's scale. With either of these, a floating-point
  // value agrees within atol + rtol * |expected|, ten times that in half precision; the other is then 1e-3 or 1e-4.
  std::optional<double> rtol;
  std::optional<double> atol;

  std::filesystem::path file;         // run this ONNX file, from any tool, in place of the model's own graph
  std::filesystem::path onnxruntime;  // the shared library; by default $TSONNX_ONNXRUNTIME, or libonnxruntime.so.1

  // Your own inputs, in place of drawn ones: the arguments of each call, and .npz files with an array for each input.
  std::vector<std::vector<c10::IValue>> inputs;
  std::vector<std::filesystem::path> data;

  std::vector<std::filesystem::path> runtime_libraries;  // that define custom operators for ONNX Runtime

  // Called between the trials. Returning false ends it with an error.
  std::function<bool(uint64_t done, uint64_t total)> progress;
};

struct Report {
  enum class Verdict : uint8_t {
    kAgrees,
    kDiffers,
    kFailsToRun,    // the runtime does, on inputs that PyTorch takes
    kInconclusive,  // there were no values to compare
  };

  // Over all trials. An output that is random, empty or NaN throughout has no elements compared.
  struct Output {
    std::string name;
    double max_error = 0;  // absolute
    int64_t compared = 0;
    std::optional<double> cosine;  // the least of any trial
    std::optional<double> top1;    // of scores along the last axis: the share of rows with the same best one
  };

  std::vector<Output> outputs;
  std::vector<std::string> trials;     // the sizes that were compared: "batch=3, length=9"
  std::vector<std::string> skipped;    // those that PyTorch itself rejects
  std::vector<Diagnostic> mismatches;  // why it does not agree; the first names the operator at fault, if it is found
  Verdict verdict = Verdict::kAgrees;
  std::vector<std::string> notes;  // what was left out of the comparison

  bool agrees() const { return verdict == Verdict::kAgrees; }
};

// Runs the model in ONNX Runtime beside what it was exported from, on inputs that are made to find a fault
// (docs/verifying.md). The status is an error only for bad input, or a file that the runtime cannot load.
TSONNX_API absl::StatusOr<Report> Verify(const Model& model, const VerifyOptions& options = {});

}  // namespace tsonnx
