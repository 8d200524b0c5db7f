#pragma once

#include <absl/status/statusor.h>
#include <tsonnx/diagnostic.h>
#include <tsonnx/model.h>

#include <filesystem>
#include <string>
#include <vector>

namespace tsonnx {

struct VerifyOptions {
  // A floating-point value agrees within atol + rtol * |expected|; ten times that in half precision.
  double rtol = 1e-3;
  double atol = 1e-4;

  std::filesystem::path file;         // run this ONNX file in place of the model's own graph
  std::filesystem::path onnxruntime;  // the shared library; by default $TSONNX_ONNXRUNTIME, or libonnxruntime.so.1
};

struct Report {
  struct Output {
    std::string name;
    double max_error = 0;  // absolute, over all trials
  };

  std::vector<Output> outputs;
  std::vector<std::string> trials;     // the sizes that were run: "batch=3, length=9"
  std::vector<std::string> skipped;    // those that PyTorch itself rejects
  std::vector<Diagnostic> mismatches;  // the first names the operator at fault, where it can be found

  bool agrees() const { return mismatches.empty(); }
};

// Runs the model in ONNX Runtime beside what it was exported from, on the example inputs and at other sizes of each
// dynamic axis. A mismatch is in the report; the status is an error only if the two could not be compared.
TSONNX_API absl::StatusOr<Report> Verify(const Model& model, const VerifyOptions& options = {});

}  // namespace tsonnx
