#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/program/lower.h"
#include "lib/torchscript/script.h"
#include "tests/harness/input_spec.h"
#include "tests/harness/matches_torch.h"

namespace tsonnx::testing {

// A test's program and inputs, compiled.
class Subject {
 public:
  Subject(const std::string& program, const std::vector<std::string>& inputs, Settings settings);

  std::vector<Sizes> Runs() const;
  std::map<std::string, c10::IValue> Inputs(const Sizes& sizes, int run) const;

  // What libtorch computes. Throws what it throws.
  c10::IValue Reference(const Sizes& sizes, int run) const;

  // Lowered, through the passes and strictly checked; a refusal at any stage is among the errors.
  program::Lowered Export(const std::optional<Sizes>& static_sizes = std::nullopt) const;

 private:
  Settings settings_;
  std::vector<InputSpec> inputs_;
  std::shared_ptr<torch::jit::CompilationUnit> unit_;
  std::shared_ptr<torch::jit::Graph> graph_;
};

std::string ToText(const std::vector<ir::Diagnostic>& diagnostics);

}  // namespace tsonnx::testing
