#include "lib/api/job.h"

#include <torch/csrc/jit/api/function_impl.h>

#include "absl/strings/str_join.h"
#include "lib/api/archive.h"
#include "lib/api/arguments.h"
#include "lib/api/names.h"
#include "lib/torchscript/hooks.h"

namespace tsonnx::api {
namespace {

std::vector<Input> StoredInputs(const StoredExamples& stored, const std::string& method) {
  const auto found = stored.find(method);
  if (found == stored.end()) return {};
  const std::vector<c10::IValue> examples = found->value().vec();
  return {examples.begin(), examples.end()};
}

void RequireInputCount(const std::vector<Parameter>& parameters, size_t given) {
  const auto lacks_default = [](const Parameter& parameter) { return !parameter.default_value; };
  if (given <= parameters.size() && std::none_of(parameters.begin() + given, parameters.end(), lacks_default)) return;
  ir::RefuseWithHint(absl::StrCat("the model takes ", ToString(parameters), ", but ", given,
                                  given == 1 ? " input was given" : " inputs were given"),
                     "give one input for each argument, in order; `tsonnx inspect` prints a line to start from");
}

}  // namespace

Job JobForFunction(torch::jit::Function& function, ExportOptions options) {
  return {.program = {.graph = torch::jit::toGraphFunction(function).graph(),
                      .schema = &function.getSchema(),
                      .mode = options.mode},
          .options = std::move(options)};
}

Job JobForMethod(const torch::jit::Module& module, ExportOptions options) {
  const std::optional<torch::jit::Method> method = module.find_method(options.method);
  if (!method) {
    std::vector<std::string> names;
    for (const torch::jit::Method& other : module.get_methods()) names.push_back(other.name());
    ir::RefuseWithHint(absl::StrCat("the module has no method '", options.method, "'"),
                       names.empty() ? "" : absl::StrCat("it has ", absl::StrJoin(names, ", ")));
  }
  if (options.inputs.empty()) options.inputs = StoredInputs(module.retrieve_traced_inputs(), options.method);
  Job job = JobForFunction(method->function(), std::move(options));
  job.program.self = module;
  return job;
}

Job JobForModule(const torch::jit::Module& module, ExportOptions options) {
  Job job = JobForMethod(module, std::move(options));
  if (job.options.method == "forward") job.program.graph = torchscript::GraphOfCall(module);
  return job;
}

Job JobForArchive(const std::filesystem::path& path, ExportOptions options) {
  const torch::jit::Module module = LoadArchive(path);
  if (options.inputs.empty()) options.inputs = StoredInputs(LoadStoredExamples(path), options.method);
  Job job = JobForModule(module, std::move(options));
  job.archive = std::filesystem::absolute(path);
  return job;
}

std::vector<Parameter> Parameters(const Job& job) {
  const torchscript::Program& program = job.program;
  std::vector<Parameter> parameters;
  for (size_t i = program.self ? 1 : 0; i < program.graph->inputs().size(); ++i) {
    const torch::jit::Value& input = *program.graph->inputs()[i];
    Parameter parameter{.name = input.hasDebugName() ? input.debugNameBase() : "input", .type = input.type()};
    if (program.schema != nullptr) {
      parameter.name = program.schema->arguments()[i].name();
      parameter.default_value = program.schema->arguments()[i].default_value();
    }
    if (parameters.size() < job.default_input_names.size()) parameter.name = job.default_input_names[parameters.size()];
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::string ToString(const std::vector<Parameter>& parameters) {
  const auto append = [](std::string* text, const Parameter& parameter) {
    absl::StrAppend(text, parameter.name, ": ", parameter.type->annotation_str(),
                    parameter.default_value ? " = ..." : "");
  };
  return absl::StrCat("(", absl::StrJoin(parameters, ", ", append), ")");
}

void DeclareInputs(Job& job) {
  const std::vector<Parameter> parameters = Parameters(job);
  RequireInputCount(parameters, job.options.inputs.size());
  std::vector<lowering::Argument> arguments;
  std::vector<std::string> defaults;
  for (size_t i = 0; i < job.options.inputs.size(); ++i) {
    arguments.push_back(Declare(job.options.inputs[i], parameters[i].type, parameters[i].name));
    defaults.push_back(parameters[i].name);
  }
  NameInputs(arguments, defaults, job.options.input_names);
  NameAxes(arguments, job.options.dynamic_axes);
  job.program.arguments = std::move(arguments);
}

}  // namespace tsonnx::api
