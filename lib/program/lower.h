#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/program/arguments.h"
#include "lib/program/program.h"

namespace tsonnx::program {

enum class State : uint8_t {
  kRefused,
  kKept,         // in inputs and outputs of the file, which also shows what the model writes to its arguments
  kInArguments,  // the same, where capturing has already made arguments of the attributes
};

struct LowerOptions {
  std::vector<std::string> output_names;  // of the first so many outputs; an empty one takes the default
  lowering::Weights weights = lowering::Weights::kConstants;
  ir::DType default_dtype = ir::DType::kFloat32;
  std::function<void(const lowering::Registration&)> on_symbolic;  // told of each one that runs
  target::Target target;
  State state = State::kRefused;
};

struct Lowered {
  std::unique_ptr<ir::Model> model;  // in the modern form; null if there are errors
  std::vector<ir::Diagnostic> errors;
  std::vector<ir::Diagnostic> warnings;
  std::vector<ir::Diagnostic> assumptions;  // paths that raise, which the file takes to be never taken
  bool has_dropout = false;
  bool always_raises = false;  // which is among the errors
};

// Turns a call into a model with named inputs and outputs. State that can show in a later call is an error, unless it
// is kept.
Lowered Lower(const Program& program, const Inputs& inputs, const lowering::Registry& registry,
              const LowerOptions& options);

}  // namespace tsonnx::program
