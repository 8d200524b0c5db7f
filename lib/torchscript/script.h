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
  Mode mode = Mode::kUnspecified;
  bool without_dropout = false;
};

}  // namespace tsonnx::torchscript
