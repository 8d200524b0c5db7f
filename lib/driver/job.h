#pragma once

#include <tsonnx/diagnostic.h>

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/program/arguments.h"
#include "lib/program/lower.h"
#include "lib/program/program.h"
#include "lib/serialize/summary.h"
#include "passes/common/options.h"

namespace tsonnx::driver {

// One export, whichever way it was asked for.
struct Job {
  std::shared_ptr<const program::Program> program;
  program::Declaration declaration;
  lowering::Weights weights = lowering::Weights::kConstants;
  passes::Options passes;  // the driver adds the evaluator
  std::map<std::string, int> custom_opsets;
  std::map<std::string, std::string> metadata;
  program::State state = program::State::kRefused;
  std::map<std::string, ir::TensorData> first_state;  // with State::kInArguments
  std::vector<std::string> outputs;                   // if not all of them
  bool strict = true;                                 // off: failing ONNX's strict check is only a warning
  bool checks_while_saving = false;  // the check may outlast Run, for a caller who goes on to save a file

  // The user's own code.
  std::function<void(lowering::Registry&)> add_symbolics;
  std::vector<std::function<void(ir::Model&)>> first_passes;
  std::vector<std::function<void(ir::Model&)>> last_passes;
  std::function<void(std::string_view stage)> progress;  // which may throw Cancelled
  std::function<void(std::string_view stage, std::string_view text)> dump;
};

struct Exported {
  std::unique_ptr<ir::Model> graph;
  std::shared_future<serialize::Summary> summary;  // get() waits for the check, and throws its Failure
  program::Inputs inputs;
  std::vector<Diagnostic> warnings;
  std::vector<Diagnostic> assumptions;
  bool has_dropout = false;
  bool has_rewritten_interface = false;
};

// In a file with smaller weights: "float16", "int8", "int4", or the first and one of the others.
inline constexpr const char* kShrinkingKey = "tsonnx.weights";

std::shared_ptr<const lowering::Registry> RegistryOf(const Job& job);

program::Lowered LowerJob(const Job& job, const program::Inputs& inputs);

// Declares the inputs, lowers, rewrites and checks. Throws a Failure or a Refusal.
Exported Run(const Job& job);

}  // namespace tsonnx::driver
