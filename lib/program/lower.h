#pragma once

#include <torch/csrc/jit/api/module.h>
#include <tsonnx/mode.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/lowering/registry.h"
#include "lib/lowering/signature.h"

namespace tsonnx::torchscript {

struct Program {
  std::shared_ptr<torch::jit::Graph> graph;
  std::optional<torch::jit::Module> self;       // the graph's first input, if it is a method
  const c10::FunctionSchema* schema = nullptr;  // for argument names and defaults, if there is one
  std::vector<lowering::Argument> arguments;    // after `self`; those left out at the end take their defaults
  // Traced just now from eager code, which is the reference: arithmetic on sizes is arithmetic on numbers. Nodes may
  // name their module in their scope ("encoder/encoder.layers.0": the last part counts).
  bool python_trace = false;
  Mode mode = Mode::kUnspecified;
  bool without_dropout = false;  // in whatever mode, so that two runs can be compared
};

struct LowerOptions {
  lowering::OutputRequest outputs;
  lowering::Weights weights = lowering::Weights::kConstants;
  ir::DType default_dtype = ir::DType::kFloat32;
  std::function<void(const lowering::Registration&)> on_symbolic;  // told of each one that runs
};

struct Lowered {
  std::unique_ptr<ir::Model> model;  // in the modern form; null if there are errors
  std::vector<ir::Diagnostic> errors;
  std::vector<ir::Diagnostic> warnings;
  std::vector<ir::Diagnostic> assumptions;  // paths that raise, which the file takes to be never taken
  bool has_dropout = false;                 // that is switched on, in code that was not traced just now
};

// Walks the program once. Leaves the graph, the module and its tensors as they were, and throws no Refusal.
Lowered Lower(const Program& program, const lowering::Registry& registry, const LowerOptions& options);

}  // namespace tsonnx::torchscript
