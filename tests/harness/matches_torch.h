#pragma once

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

// A program is TorchScript: one expression, statements that end in `return`, whole `def`s of which the last is
// exported, or a graph in IR text ("graph(%x : Tensor): ...") for overloads that no source reaches. Any ATen operator
// is `torch.name(...)`, any other `ops.space.name(...)`, and `inf` and `nan` are written `float('inf')` and
// `float('nan')`.
//
// An input is "name:dtype[axes]", then optionally its values:
//   "x:float32[n,3]"                  random; a named axis is dynamic
//   "x:float32[n] in 0.1..4"          uniform, both ends included for integers
//   "i:int64[k] in 0..n-1"            an end may be an axis name, with a sign before it or an offset after it
//   "x:float32[n] = 1, nan, -inf, 0"  these values, repeated or cut to fit
//   "w:const float32[4,3]"            a weight of the model, not an input
//   "k:int in 1..3", "f:float", "b:bool"  a Python number
//   "m:optional float32[n]"           an Optional input, tried with and without a value
//   "xs:list float32[n,2]"            a list of run-time length
//
// With TSONNX_SHOW_GRAPHS set in the environment, every exported graph is printed.

namespace tsonnx::testing {

struct Settings {
  int opset = 20;
  double rtol = 1e-4;  // both widen for half dtypes
  double atol = 1e-5;
  // For each run, the sizes of the named axes in the order they first appear; a short row repeats its last size. By
  // default: three runs of distinct sizes, one of all ones, and one for each axis at zero. Runs that libtorch rejects
  // are skipped, but two must remain.
  std::vector<std::vector<int64_t>> sizes;
  bool compare_values = true;  // off for random and uninitialised results: only shapes and dtypes are compared
  bool optimize = true;
  bool stft_as_convolution = false;
};

// Exports the program with dynamic axes, and again with static ones; checks both strictly, with every inferred type
// declared; and compares ONNX Runtime with libtorch in value, dtype and shape, and with the shapes that were declared.
::testing::AssertionResult MatchesTorch(const std::string& program, const std::vector<std::string>& inputs,
                                        const Settings& settings = {});

// The export is refused, and some error (its operator, reason or hint) holds `expected`.
::testing::AssertionResult IsRefused(const std::string& program, const std::vector<std::string>& inputs,
                                     const std::string& expected, const Settings& settings = {});

struct Exported {
  std::vector<std::string> ops;           // of the finished graph and its subgraphs, in order
  std::vector<std::string> output_types;  // "float32[n, 3]"
  std::vector<std::string> warnings;
  std::vector<std::string> assumptions;
};
Exported ExportOf(const std::string& program, const std::vector<std::string>& inputs, const Settings& settings = {});

// Each output of one run in ONNX Runtime, flattened: for testing a distribution.
std::vector<std::vector<double>> RunExported(const std::string& program, const std::vector<std::string>& inputs,
                                             const Settings& settings = {});

}  // namespace tsonnx::testing
