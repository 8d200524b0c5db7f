// The native half of the Python package: it converts values, and nothing else. See tsonnx/_native.pyi.

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include <sstream>

#include "lib/api/convert.h"
#include "lib/capture/traced_program.h"
#include "lib/capture/tracer.h"
#include "lib/program/failure.h"
#include "lib/program/names.h"
#include "lib/serialize/serialize.h"
#include "python/src/function_caches.h"

namespace tsonnx {
namespace {

using capture::Tracer;

c10::IValue ToIValue(py::handle value) {
  if (value.is_none()) return {};
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) return value.cast<int64_t>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (py::isinstance<py::tuple>(value) || py::isinstance<py::list>(value)) {
    c10::impl::GenericList items(c10::AnyType::get());
    for (const py::handle item : value) items.push_back(ToIValue(item));
    return py::isinstance<py::list>(value) ? c10::IValue(items) : c10::ivalue::Tuple::create(items.vec());
  }
  if (py::isinstance<py::dict>(value)) {
    c10::impl::GenericDict entries(c10::AnyType::get(), c10::AnyType::get());
    for (const auto& [key, item] : value.cast<py::dict>()) entries.insert(ToIValue(key), ToIValue(item));
    return entries;
  }
  if (py::isinstance<torch::jit::Object>(value)) return value.cast<torch::jit::Object>()._ivalue();
  if (THPDevice_Check(value.ptr())) return value.cast<at::Device>();
  if (py::detail::make_caster<at::Tensor> tensor; tensor.load(value, false)) return static_cast<at::Tensor&>(tensor);
  throw py::type_error(absl::StrCat("a ", Py_TYPE(value.ptr())->tp_name, " cannot be an input of a scripted model"));
}

py::object LeafToPython(const c10::IValue& value) {
  if (value.isTensor()) return py::cast(value.toTensor());
  if (value.isBool()) return py::cast(value.toBool());
  return value.isInt() ? py::cast(value.toInt()) : py::cast(value.toDouble());
}

py::list LeavesToPython(const std::vector<c10::IValue>& leaves) {
  py::list result;
  for (const c10::IValue& leaf : leaves) result.append(LeafToPython(leaf));
  return result;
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

using Tensors = std::vector<at::Tensor>;

Model ExportTrace(const Tracer& tracer, const ExportOptions& options, std::vector<std::string> input_names,
                  std::vector<std::string> output_names, const std::function<Tensors(py::list)>& eager,
                  const std::function<std::pair<const Tracer*, Tensors>(py::list)>& trace) {
  const auto reference = [eager](const std::vector<c10::IValue>& leaves) {
    const py::gil_scoped_acquire held;
    return c10::IValue(eager(LeavesToPython(leaves)));
  };
  const auto retrace = [trace](const std::vector<c10::IValue>& leaves) {
    const py::gil_scoped_acquire held;
    auto [other, outputs] = trace(LeavesToPython(leaves));
    return capture::Retraced{other->script(), std::move(outputs)};
  };
  const auto traced = std::make_shared<capture::TracedProgram>(
      tracer.script(), capture::EagerCode{reference, retrace, std::move(input_names), std::move(output_names)},
      options.allow_baked);
  return WithoutGil([&] { return program::Catching([&] { return api::ExportProgram(traced, options); }); });
}

// `open` gives the Program.
template <typename Open>
Model ExportScript(const ExportOptions& options, Open open) {
  return WithoutGil([&] { return program::Catching([&] { return api::ExportProgram(open(), options); }); });
}

Model ExportFunction(const torch::jit::StrongFunctionPtr& function, const ExportOptions& options) {
  return ExportScript(options, [&] { return torchscript::FromFunction(*function.function_, options.mode); });
}

Model ExportModule(const torch::jit::Module& module, const ExportOptions& options, bool with_hooks) {
  const auto hooks = with_hooks ? torchscript::Hooks::kRun : torchscript::Hooks::kLeftOut;
  return ExportScript(options, [&] { return torchscript::FromModule(module, options.method, options.mode, hooks); });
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
  py::class_<ExportOptions>(module, "Options")
      .def(py::init())
      .def("add_input", [](ExportOptions& self, py::handle value) { self.inputs.emplace_back(ToIValue(value)); })
      .def("add_constant",
           [](ExportOptions& self, py::handle value) { self.inputs.push_back(Input::Constant(ToIValue(value))); })
      .def("add_symbolic",
           [](ExportOptions& self, const std::string& op,
              const std::function<std::vector<custom::Value>(custom::Builder*, std::vector<custom::Argument>)>& call) {
             self.symbolics[op] = [call](custom::Builder& builder, const auto& all) { return call(&builder, all); };
           })
      .def_readwrite("method", &ExportOptions::method)
      .def_readwrite("mode", &ExportOptions::mode)
      .def_readwrite("input_names", &ExportOptions::input_names)
      .def_readwrite("output_names", &ExportOptions::output_names)
      .def_readwrite("dynamic_axes", &ExportOptions::dynamic_axes)
      .def_readwrite("opset", &ExportOptions::opset)
      .def_readwrite("custom_opsets", &ExportOptions::custom_opsets)
      .def_readwrite("export_params", &ExportOptions::export_params)
      .def_readwrite("keep_initializers_as_inputs", &ExportOptions::keep_initializers_as_inputs)
      .def_readwrite("fold_weights", &ExportOptions::fold_weights)
      .def_readwrite("optimize", &ExportOptions::optimize)
      .def_readwrite("stft_as_convolution", &ExportOptions::stft_as_convolution)
      .def_readwrite("allow_baked", &ExportOptions::allow_baked)
      .def_readwrite("strict", &ExportOptions::strict)
      .def_readwrite("source_lines", &ExportOptions::source_lines);
}

void BindTracer(py::module_& module) {
  py::enum_<Tracer::Role>(module, "Role")
      .value("PARAMETER", Tracer::Role::kParameter)
      .value("BUFFER", Tracer::Role::kBuffer)
      .value("OTHER", Tracer::Role::kOther);
  py::class_<Tracer>(module, "Tracer")
      .def(py::init())
      .def("add_input", [](Tracer& self, py::handle example) { return self.AddInput(ToIValue(example)); })
      .def("add_attribute", [](Tracer& self, const std::string& name, py::handle value,
                               Tracer::Role role) { self.AddAttribute(name, ToIValue(value), role); })
      .def("start", &Tracer::Start)
      .def("query", [](Tracer& self, const std::string& op, const at::Tensor& tensor, std::optional<int64_t> axis,
                       py::handle answer) { return self.Query(op, tensor, axis, ToIValue(answer).toScalar()); })
      .def("replace_assigned", &Tracer::ReplaceAssigned)
      .def("mark_baked", &Tracer::MarkBaked)
      .def("count_readers", &Tracer::CountReaders)
      .def("depends_on_input_data", &Tracer::DependsOnInputData)
      .def("is_number", &Tracer::IsNumber)
      .def("finish", &Tracer::Finish)
      .def("stop", &Tracer::Stop)
      .def("attributes_read", &Tracer::AttributesRead)
      .def("numbers_used_by_python", &Tracer::NumbersUsedByPython);
  module.def("watch_function_caches", WatchFunctionCaches);
  module.def("calls_function_cache", CallsFunctionCache);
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
  module.def("export_trace", ExportTrace);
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
  tsonnx::BindTracer(module);
  tsonnx::BindBuilder(module);
  tsonnx::BindModel(module);
}
