#include "python/src/sources.h"

#include <pybind11/stl/filesystem.h>

#include "lib/api/convert.h"
#include "lib/aten/aten_bridge.h"
#include "lib/capture/capture.h"
#include "lib/pt2/program_reader.h"
#include "lib/torchscript/script_program.h"
#include "lib/verify/verify.h"
#include "python/src/own_thread.h"
#include "python/src/recordings.h"
#include "python/src/reports.h"
#include "python/src/values.h"

namespace tsonnx {
namespace {

using TensorsByPath = std::map<std::string, at::Tensor>;

struct Source {
  std::shared_ptr<const program::Program> program;
  std::filesystem::path archive;
  verify::Capture capture;  // of eager code, whose program can only be run until its inputs are declared
};

driver::Job ToJob(std::shared_ptr<const program::Program> program, const Options& options) {
  driver::Job job = api::ToJob(std::move(program), options);
  job.declaration.axes_in_order = options.axes_in_order;
  job.checks_while_saving = options.checks_while_saving;
  if (!options.first_state) return job;
  job.state = program::State::kInArguments;
  for (const auto& [name, tensor] : *options.first_state) job.first_state.emplace(name, aten::FromAten(tensor));
  return job;
}

Source FromFunction(const torch::jit::StrongFunctionPtr& function, Mode mode) {
  return {WithoutGil([&] { return torchscript::FromFunction(*function.function_, mode); })};
}

Source FromModule(const torch::jit::Module& module, const std::string& method, Mode mode, bool with_hooks) {
  const auto hooks = with_hooks ? torchscript::Hooks::kRun : torchscript::Hooks::kLeftOut;
  return {WithoutGil([&] { return torchscript::FromModule(module, method, mode, hooks); })};
}

Source FromArchive(const std::filesystem::path& path, const Options& options) {
  return {WithoutGil([&] { return api::OpenArchive(path, options); }), std::filesystem::absolute(path)};
}

Source FromProgram(const std::string& json, const TensorsByPath& tensors, const py::tuple& examples, Mode mode) {
  const pt2::Serialized serialized = {json, [&] { return tensors; }, program::Items(ToIValue(examples))};
  return {WithoutGil([&] { return std::make_shared<tape::TapeProgram>(ReadProgram(serialized, {.mode = mode})); })};
}

// Without a recording of the example it can only be run.
Source FromEager(py::handle model, py::handle example, bool allow_baked) {
  const capture::EagerCode code = ToEagerCode(model, example);
  if (example.is_none()) return {capture::Unrecorded(code)};
  const auto recording = std::make_shared<capture::Recording>(ToRecording(example));
  return {.program = capture::Unrecorded(code), .capture = [=](const driver::Job& job) {
            return Capture(code, std::move(*recording), job.declaration, *RegistryOf(job), job.weights, allow_baked);
          }};
}

Source FromProgramOfEager(py::handle model, const std::string& json, const TensorsByPath& tensors,
                          const py::list& tried) {
  const capture::EagerCode code = ToEagerCode(model, py::none());
  std::vector<capture::Arguments> calls;
  for (const py::handle arguments : tried) calls.push_back(program::Items(ToIValue(arguments)));
  return {.program = capture::Unrecorded(code), .capture = [=](const driver::Job& job) {
            return Adopt(code, pt2::ReadProgram({json, [&] { return tensors; }}, {.replaces_eager_code = true}), calls,
                         job.declaration, *RegistryOf(job), job.weights);
          }};
}

// Once only.
Source Captured(const Source& source, const Options& options) {
  return {WithoutGil([&] { return source.capture(ToJob(source.program, options)); })};
}

// For each input, its dynamic axes.
std::vector<std::vector<size_t>> DynamicAxes(const Source& source, const Options& options) {
  std::vector<std::vector<size_t>> all;
  for (const lowering::Argument& input :
       DeclareInputs(source.program->interface(), ToJob(nullptr, options).declaration).arguments) {
    std::vector<size_t>& axes = all.emplace_back();
    for (size_t i = 0; i < input.axes.size(); ++i) {
      if (!input.axes[i].name.empty()) axes.push_back(i);
    }
  }
  return all;
}

// Their names; and, if they are the leaves of other arguments, the names of those.
py::tuple Parameters(const Source& source) {
  const program::Interface& interface = source.program->interface();
  std::vector<std::string> names;
  for (const program::Parameter& parameter : interface.parameters) names.push_back(parameter.name);
  return py::make_tuple(
      Texts(names), interface.program_inputs ? Texts(interface.program_inputs->unflattened) : py::object(py::none()));
}

Model ExportSource(const Source& source, Options options, bool uses_gpu) {
  const auto thread = std::make_shared<OwnThread>();  // the model keeps the options' callback
  if (options.progress) {
    options.progress = [thread, goes_on = options.progress](std::string_view stage) {
      return thread->AskNowAndThen([&] { return goes_on(stage); });
    };
  }
  std::optional<Model> model;
  const auto run = [&] { model = api::ExportJob(ToJob(source.program, options), options, source.archive); };
  // A custom symbolic may rely on the caller's thread, and the copying of weights from a GPU on its stream.
  WithoutGil([&] { uses_gpu || !options.symbolics.empty() ? run() : thread->Run(run); });
  return std::move(model).value();
}

// Eager code that cannot be captured can still be run.
py::dict VerifySource(const Source& source, const Options& options, const VerifyOptions& verifying) {
  WithoutGil([&] { api::RequireIntactWeights(*source.program); });
  const auto capture = [&](const driver::Job& job) {
    return source.capture ? program::Catching([&] { return source.capture(job); }).value_or(job.program) : job.program;
  };
  return ToPython(WithoutGil([&] { return verify::VerifyFile(ToJob(source.program, options), verifying, capture); }));
}

py::dict ExamplesForFile(const VerifyOptions& options) {
  py::dict examples;
  for (const auto& [name, value] : WithoutGil([&] { return verify::ExamplesForFile(options); }))
    examples[Text(name)] = value.toTensor();
  return examples;
}

}  // namespace

void BindSources(py::module_& module) {
  py::class_<Source>(module, "Source")
      .def_static("of_module", FromModule)
      .def_static("of_function", FromFunction)
      .def_static("of_archive", FromArchive)
      .def_static("of_program", FromProgram)
      .def_static("of_eager", FromEager)
      .def_static("of_program_of_eager", FromProgramOfEager)
      .def("captured", Captured)
      .def("dynamic_axes", DynamicAxes)
      .def("parameters", Parameters)
      .def("export", ExportSource)
      .def("verify", VerifySource);
  module.def("examples_for_file", ExamplesForFile);
}

}  // namespace tsonnx
