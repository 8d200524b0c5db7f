#pragma once

#include <tsonnx/export.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/api/access.h"
#include "lib/api/baked.h"
#include "lib/torchscript/lower.h"

namespace tsonnx::api {

// Computes what the file should, from one value for each argument.
using Reference = std::function<c10::IValue(std::vector<c10::IValue>)>;

// The eager code as traced on other inputs, and what it gave for them.
struct Retraced {
  torchscript::Program program;
  std::vector<at::Tensor> outputs;
};

// One export, whichever way it was asked for.
struct Job {
  torchscript::Program program;
  ExportOptions options;

  // Where the program was traced just now.
  Reference eager;
  std::function<Retraced(std::vector<c10::IValue>)> retrace;  // where the trace marks its branches
  std::vector<std::string> default_input_names;
  std::vector<std::string> default_output_names;

  std::filesystem::path archive;  // that it was loaded from
  bool has_dropout = false;       // as the export found
};

// A parameter of the program, after `self`.
struct Parameter {
  std::string name;
  c10::TypePtr type;
  std::optional<c10::IValue> default_value;
};

// All of these throw where the public API gives a status.

Job JobForModule(const torch::jit::Module& module, ExportOptions options);  // with the hooks, if the method is forward
Job JobForMethod(const torch::jit::Module& module, ExportOptions options);  // without
Job JobForFunction(torch::jit::Function& function, ExportOptions options);
Job JobForArchive(const std::filesystem::path& path, ExportOptions options);

std::vector<Parameter> Parameters(const Job& job);
std::string ToString(const std::vector<Parameter>& parameters);  // "(x: Tensor, n: int = ...)"

// Sets program.arguments from the options, with every input and dynamic axis named.
void DeclareInputs(Job& job);

// The built-in symbolics and the job's own.
lowering::Registry RegistryFor(const Job& job, OnSizeBranch on_size_branch = {});

Model Run(Job job);
// The same, but faster on a large program: on a thread of its own, unless the job calls the user's code. The caller
// must not hold a lock that libtorch may take, such as Python's.
Model RunApart(Job job);

}  // namespace tsonnx::api

struct tsonnx::Model::Impl {
  api::Job job;
  std::unique_ptr<ir::Model> graph;
  std::vector<Diagnostic> warnings;
  std::vector<Diagnostic> assumptions;
  std::vector<std::map<std::string, int64_t>> wrong_sizes;  // at which a warning says that the trace is wrong
};
