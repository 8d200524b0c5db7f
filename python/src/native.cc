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
#include "lib/torchscript/script_program.h"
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

// `open` gives the Program. What Python raises while it does passes through as it is.
template <typename Open>
Model ExportOpened(const Options& options, Open open) {
  const py::gil_scoped_release released;
  try {
    return api::ExportJob(ToJob(open(), options), options);
  } catch (const py::error_already_set&) {
    throw;
  } catch (...) {
    throw program::Failure(Diagnostics(program::CurrentExceptionAsStatus()));
  }
}

Model ExportEager(py::handle model, py::handle example, const Options& options) {
  const capture::EagerCode code = ToEagerCode(model, example);
  capture::Recording recording = ToRecording(example);
  return ExportOpened(options, [&] {
    const driver::Job job = ToJob(nullptr, options);
    return Capture(code, std::move(recording), job.declaration, RegistryOf(job), job.weights, options.allow_baked);
  });
}

Model ExportFunction(const torch::jit::StrongFunctionPtr& function, const Options& options) {
  return ExportOpened(options, [&] { return torchscript::FromFunction(*function.function_, options.mode); });
}

Model ExportModule(const torch::jit::Module& module, const Options& options, bool with_hooks) {
  const auto hooks = with_hooks ? torchscript::Hooks::kRun : torchscript::Hooks::kLeftOut;
  return ExportOpened(options, [&] { return torchscript::FromModule(module, options.method, options.mode, hooks); });
}

py::tuple VerifyModel(const Model& model, const std::filesystem::path& runtime, double rtol, double atol) {
  const Report report = WithoutGil([&] { return Verify(model, {.rtol = rtol, .atol = atol, .onnxruntime = runtime}); });
  py::dict errors;
  for (const Report::Output& output : report.outputs) errors[Text(output.name)] = output.max_error;
  return py::make_tuple(errors, ToPython(report.mismatches, "error"));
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
      .def_readwrite("method", &Options::method)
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
      .def("verify", VerifyModel)
      .def("warnings", [](const Model& self) { return ToPython(self.warnings(), "warning"); })
      .def("assumptions", [](const Model& self) { return ToPython(self.assumptions(), "assumption"); });
  module.def("export_module", ExportModule);
  module.def("export_function", ExportFunction);
  module.def("export_eager", ExportEager);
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
  tsonnx::BindModel(module);
}
