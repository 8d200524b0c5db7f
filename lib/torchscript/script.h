#pragma once

#include <torch/csrc/jit/api/module.h>
#include <tsonnx/mode.h>

#include <memory>
#include <optional>

namespace tsonnx::torchscript {

// A function or method, and how it is to be called.
struct Script {
  std::shared_ptr<torch::jit::Graph> graph;
  std::optional<torch::jit::Module> self;       // the graph's first input, if it is a method
  const c10::FunctionSchema* schema = nullptr;  // for argument names and defaults, if there is one
  // Traced just now from eager code, which is the reference: arithmetic on sizes is arithmetic on numbers. Nodes may
  // name their module in their scope ("encoder/encoder.layers.0": the last part counts).
  bool python_trace = false;
  Mode mode = Mode::kUnspecified;
  bool without_dropout = false;
};

}  // namespace tsonnx::torchscript
