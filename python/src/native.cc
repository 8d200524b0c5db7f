// The native half of the Python package: it converts values, and picks the front end. See tsonnx/_native.pyi.

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include <sstream>

#include "lib/api/convert.h"
#include "lib/capture/capture.h"
#include "lib/program/failure.h"
#include "lib/program/names.h"
#include "lib/serialize/serialize.h"
#include "lib/serialize/summary.h"
#include "lib/torchscript/script_program.h"
#include "lib/verify/verify.h"
#include "python/src/function_caches.h"
#include "python/src/recordings.h"
#include "python/src/script_attributes.h"
#include "python/src/values.h"

namespace tsonnx {
namespace {

// With what only Python declares.
struct Options : ExportOptions {
  decltype(program::Declaration::axes_in_order) axes_in_order;
};

driver::Job ToJob(std::shared_ptr<const program::Program> program, const Options& options) {
  driver::Job job = api::ToJob(std::move(program), options);
  job.declaration.axes_in_order = options.axes_in_order;
  return job;
}

// Names in a model are bytes, and need not be UTF-8.
py::object Text(const std::string& text) { return py::bytes(text).attr("decode")("utf-8", "backslashreplace"); }

py::tuple Texts(const std::vector<std::string>& lines) {
  py::list texts;
  for (const std::string& line : lines) texts.append(program::Printable(line));
  return {texts};
}

py::list ToPython(const std::vector<Diagnostic>& diagnostics, std::string_view severity) {
  const py::object type = py::module_::import("tsonnx._diagnostics").attr("Diagnostic");
  py::list result;
  for (const Diagnostic& d : diagnostics) {
    result.append(type(Text(d.reason), Text(d.hint), Text(d.op), Text(d.module_path), Text(d.file), d.line,
                       Text(d.source), severity));
  }
  return result;
}

std::string FormatDiagnostic(const py::object& diagnostic) {
  const auto text = [&](const char* field) {
    return diagnostic.attr(field).attr("encode")("utf-8", "backslashreplace").cast<std::string>();
  };
  return Format({text("reason"), text("hint"), text("op"), text("module_path"), text("file"),
                 diagnostic.attr("line").cast<int>(), text("source")},
                text("severity"));
}

template <typename Body>
auto WithoutGil(Body body) {
  const py::gil_scoped_release released;
  return program::Check(body());
}

void TranslateErrors(std::exception_ptr thrown) {
  const auto raise = [] {
    const py::object type = py::module_::import("tsonnx._diagnostics").attr("ExportError");
    py::set_error(type, type(ToPython(Diagnostics(program::CurrentExceptionAsStatus()), "error")));
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const program::Failure&) {
    raise();
  } catch (const ir::Refusal&) {
    raise();
  }
}

void Save(const Model& model, const std::filesystem::path& path, bool external_data) {
  std::optional<py::error_already_set> interrupt;
  const auto keep_going = [&](uint64_t, uint64_t) {
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) interrupt.emplace();
    return !interrupt;
  };
  absl::Status status;
  {
    const py::gil_scoped_release released;
    status = model.Save(path, {.external_data = external_data, .progress = keep_going});
  }
  if (interrupt) throw std::move(*interrupt);
  program::Check(status);
}

py::bytes Serialize(const Model& model) {
  std::ostringstream stream;
  WithoutGil([&] { return model.Write(stream); });
  return {stream.view()};
}

// A model, ready for its front end.
struct Source {
  verify::Capture open;
  std::shared_ptr<const program::Program> runnable;  // where `open` needs the declared inputs, and may refuse
  std::filesystem::path archive;
};

// What Python raises meanwhile passes through as it is.
template <typename Body>
auto CallingBack(Body body) {
  const py::gil_scoped_release released;
  try {
    return body();
  } catch (const py::error_already_set&) {
    throw;
  } catch (...) {
    throw program::Failure(Diagnostics(program::CurrentExceptionAsStatus()));
  }
}

Source FromEager(py::handle model, py::handle example, bool allow_baked) {
  const capture::EagerCode code = ToEagerCode(model, example);
  const auto recording = std::make_shared<std::optional<capture::Recording>>();
  if (!example.is_none()) *recording = ToRecording(example);
  const auto open = [code, recording, allow_baked](const driver::Job& job) {
    ir::Require(recording->has_value(), "there is no recording");
    return Capture(code, *std::exchange(*recording, std::nullopt), job.declaration, RegistryOf(job), job.weights,
                   allow_baked);
  };
  return {.open = open, .runnable = capture::Unrecorded(code)};
}

Source FromFunction(const torch::jit::StrongFunctionPtr& function, Mode mode) {
  return {[=](const driver::Job&) { return torchscript::FromFunction(*function.function_, mode); }};
}

Source FromModule(const torch::jit::Module& module, const std::string& method, Mode mode, bool with_hooks) {
  const auto hooks = with_hooks ? torchscript::Hooks::kRun : torchscript::Hooks::kLeftOut;
  return {[=](const driver::Job&) { return torchscript::FromModule(module, method, mode, hooks); }};
}

Model ExportSource(const Source& source, const Options& options) {
  return CallingBack([&] {
    driver::Job job = ToJob(nullptr, options);
    job.program = source.open(job);
    return api::ExportJob(std::move(job), options, source.archive);
  });
}

py::dict ToPython(const Report& report) {
  py::dict errors, cosines, top1;
  for (const Report::Output& output : report.outputs) {
    if (output.compared > 0) errors[Text(output.name)] = output.max_error;
    if (output.cosine) cosines[Text(output.name)] = *output.cosine;
    if (output.top1) top1[Text(output.name)] = *output.top1;
  }
  return py::dict(py::arg("verdict") = verify::Name(report.verdict), py::arg("max_errors") = errors,
                  py::arg("cosines") = cosines, py::arg("top1") = top1, py::arg("trials") = Texts(report.trials),
                  py::arg("skipped") = Texts(report.skipped), py::arg("notes") = Texts(report.notes),
                  py::arg("mismatches") = ToPython(report.mismatches, "error"),
                  py::arg("lines") = Texts(verify::Lines(report)));
}

py::dict VerifyModel(const Model& model, const VerifyOptions& options) {
  return ToPython(WithoutGil([&] { return Verify(model, options); }));
}

// A model that cannot be exported can still be run.
py::dict VerifySource(const Source& source, const Options& options, const VerifyOptions& verifying) {
  return ToPython(CallingBack([&] {
    driver::Job job = ToJob(source.runnable, options);
    if (source.runnable == nullptr) job.program = source.open(job);
    return verify::VerifyFile(job, verifying, [&](const driver::Job& declared) {
      return source.runnable == nullptr
                 ? job.program
                 : program::Catching([&] { return source.open(declared); }).value_or(job.program);
    });
  }));
}

py::list ExamplesForFile(const VerifyOptions& options) {
  return py::cast(CallingBack([&] { return verify::ExamplesForFile(options); }));
}

py::tuple DescribeModel(const Model& model) {
  const serialize::Summary summary =
      CallingBack([&] { return serialize::Summarize(*api::Access::Impl(model).exported.graph); });
  std::vector<std::string> lines = Lines(summary);
  lines.insert(lines.begin(), absl::StrCat("ONNX model: ", summary.nodes, " nodes, opset ", summary.opset));
  return Texts(lines);
}

void BindVerifyOptions(py::module_& module) {
  py::class_<VerifyOptions>(module, "VerifyOptions")
      .def(py::init())
      .def("add_call", [](VerifyOptions& self,
                          const py::tuple& arguments) { self.inputs.push_back(program::Items(ToIValue(arguments))); })
      .def_readwrite("rtol", &VerifyOptions::rtol)
      .def_readwrite("atol", &VerifyOptions::atol)
      .def_readwrite("file", &VerifyOptions::file)
      .def_readwrite("onnxruntime", &VerifyOptions::onnxruntime)
      .def_readwrite("runtime_libraries", &VerifyOptions::runtime_libraries)
      .def_readwrite("progress", &VerifyOptions::progress);
}

void BindSources(py::module_& module) {
  py::class_<Source>(module, "Source")
      .def_static("of_module", FromModule)
      .def_static("of_function", FromFunction)
      .def_static("of_eager", FromEager)
      .def("export", ExportSource)
      .def("verify", VerifySource);
  module.def("examples_for_file", ExamplesForFile);
}

void BindOptions(py::module_& module) {
  py::enum_<Mode>(module, "Mode")
      .value("UNSPECIFIED", Mode::kUnspecified)
      .value("EVAL", Mode::kEval)
      .value("TRAINING", Mode::kTraining)
      .value("PRESERVE", Mode::kPreserve);
  py::class_<Options>(module, "Options")
      .def(py::init())
      .def("add_input", [](Options& self, py::handle value) { self.inputs.emplace_back(ToIValue(value)); })
      .def("add_constant",
           [](Options& self, py::handle value) { self.inputs.push_back(Input::Constant(ToIValue(value))); })
      .def("add_symbolic",
           [](Options& self, const std::string& op,
              const std::function<std::vector<custom::Value>(custom::Builder*, std::vector<custom::Argument>)>& call) {
             self.symbolics[op] = [call](custom::Builder& builder, const auto& all) { return call(&builder, all); };
           })
      .def("set_range", [](Options& self, const std::string& axis, int64_t min,
                           int64_t max) { self.axis_ranges[axis] = {min, max}; })
      .def("set_axis",
           [](Options& self, size_t input, int64_t axis, std::string name,
              std::optional<std::pair<int64_t, int64_t>> range) {
             self.axes_in_order.resize(std::max(self.axes_in_order.size(), input + 1));
             lowering::Argument::Axis& declared = self.axes_in_order[input][axis] = {.name = std::move(name)};
             if (range) declared.range = {range->first, range->second};
           })
      .def_readwrite("mode", &Options::mode)
      .def_readwrite("input_names", &Options::input_names)
      .def_readwrite("output_names", &Options::output_names)
      .def_readwrite("dynamic_axes", &Options::dynamic_axes)
      .def_readwrite("opset", &Options::opset)
      .def_readwrite("custom_opsets", &Options::custom_opsets)
      .def_readwrite("export_params", &Options::export_params)
      .def_readwrite("keep_initializers_as_inputs", &Options::keep_initializers_as_inputs)
      .def_readwrite("fold_weights", &Options::fold_weights)
      .def_readwrite("optimize", &Options::optimize)
      .def_readwrite("stft_as_convolution", &Options::stft_as_convolution)
      .def_readwrite("allow_baked", &Options::allow_baked)
      .def_readwrite("strict", &Options::strict)
      .def_readwrite("source_lines", &Options::source_lines);
}

void BindBuilder(py::module_& module) {
  using custom::Builder;
  using custom::Value;
  py::class_<Value>(module, "Value").def("dtype", &Value::dtype).def("shape", &Value::shape);
  py::class_<Builder>(module, "Builder")
      .def("op", &Builder::OpWithOutputs)
      .def("constant", &Builder::Constant)
      .def("copy_type", py::overload_cast<Value, Value>(&Builder::SetType))
      .def("set_type",
           py::overload_cast<Value, at::ScalarType, const std::optional<custom::Shape>&>(&Builder::SetType));
}

void BindModel(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def("save", Save)
      .def("serialize", Serialize)
      .def("text", [](const Model& self) { return Text(serialize::ToText(*api::Access::Impl(self).exported.graph)); })
      .def("describe", DescribeModel)
      .def("verify", VerifyModel)
      .def("warnings", [](const Model& self) { return ToPython(self.warnings(), "warning"); })
      .def("assumptions", [](const Model& self) { return ToPython(self.assumptions(), "assumption"); });
  module.def("item_name", [](const std::string& container, std::string key, std::string position) {
    return program::ItemName(container, {std::move(key), std::move(position)});
  });
  module.def("format", FormatDiagnostic);
}

}  // namespace
}  // namespace tsonnx

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(tsonnx::TranslateErrors);
  tsonnx::BindOptions(module);
  tsonnx::BindRecordings(module);
  tsonnx::BindScriptAttributes(module);
  tsonnx::BindFunctionCaches(module);
  tsonnx::BindBuilder(module);
  tsonnx::BindVerifyOptions(module);
  tsonnx::BindSources(module);
  tsonnx::BindModel(module);
}
