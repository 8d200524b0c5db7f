// The native half of the Python package: its options, its models, and the module itself. See tsonnx/_native.pyi.

#include <pybind11/functional.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>
#include <tsonnx/export.h>
#include <tsonnx/verify.h>

#include <chrono>
#include <set>
#include <sstream>

#include "lib/api/convert.h"
#include "lib/capture/capture.h"
#include "lib/program/failure.h"
#include "lib/program/names.h"
#include "lib/serialize/serialize.h"
#include "lib/serialize/summary.h"
#include "python/src/function_caches.h"
#include "python/src/own_thread.h"
#include "python/src/recordings.h"
#include "python/src/reports.h"
#include "python/src/script_attributes.h"
#include "python/src/sources.h"
#include "python/src/values.h"
#include "symbolics/builtin/families.h"

namespace tsonnx {
namespace {

void Save(const Model& model, const std::filesystem::path& path, bool external_data,
          const std::function<bool(uint64_t, uint64_t)>& goes_on) {
  std::optional<py::error_already_set> interrupt;
  const auto keep_going = [&](uint64_t written, uint64_t total) {
    const py::gil_scoped_acquire held;
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      return !goes_on || goes_on(written, total);
    } catch (py::error_already_set& error) {
      interrupt = std::move(error);
      return false;
    }
  };
  OwnThread thread;
  const auto progress = [&](uint64_t written, uint64_t total) {
    const auto question = [&] { return keep_going(written, total); };
    const bool is_last_chance_to_keep_old_file = written == total;
    return is_last_chance_to_keep_old_file ? thread.Ask(question) : thread.AskNowAndThen(question);
  };
  absl::Status status;
  WithoutGil(
      [&] { thread.Run([&] { status = model.Save(path, {.external_data = external_data, .progress = progress}); }); });
  if (interrupt) throw std::move(*interrupt);
  program::Check(status);
}

// For each output, its sizes, with None for those that vary.
py::dict OutputShapes(const Model& model) {
  py::dict shapes;
  for (const Port& port : model.outputs()) {
    if (!port.shape) continue;
    std::vector<std::optional<int64_t>> sizes;
    for (const Port::Axis& axis : *port.shape) sizes.push_back(axis.size);
    shapes[Text(port.name)] = sizes;
  }
  return shapes;
}

py::bytes Serialize(const Model& model) {
  std::ostringstream stream;
  WithoutGil([&] { program::Check(model.Write(stream)); });
  return {stream.view()};
}

py::dict VerifyModel(const Model& model, const VerifyOptions& options) {
  return ToPython(WithoutGil([&] { return program::Check(Verify(model, options)); }));
}

py::tuple DescribeModel(const Model& model) {
  const serialize::Summary& summary = api::Access::Impl(model).exported.summary.get();
  std::vector<std::string> lines = Lines(summary);
  lines.insert(lines.begin(), absl::StrCat("ONNX model: ", summary.nodes, " nodes, opset ", summary.opset));
  return Texts(lines);
}

// The file may be saved long after the export, when the module's weights have changed.
void CopyWeights(const Model& model) {
  ir::Model& graph = *api::Access::Impl(model).exported.graph;
  const auto copied = [](const ir::TensorData& data) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(data.bytes().begin(), data.bytes().end());
    return ir::TensorData(data.dtype(), data.shape(), {bytes, bytes->data()});
  };
  std::set<ir::Value*> values(graph.main.outputs.begin(), graph.main.outputs.end());
  ir::ForEachNode(graph.main, [&](const ir::Node& node) {
    values.insert(node.inputs.begin(), node.inputs.end());
    for (const ir::Graph* inner : node.subgraphs) values.insert(inner->outputs.begin(), inner->outputs.end());
  });
  for (ir::Value* value : values) {
    if (value != nullptr && value->constant) value->constant = copied(*value->constant);
  }
  for (auto& [input, weight] : graph.input_defaults) weight = copied(weight);
  for (auto& [name, first] : graph.first_state) first = copied(first);
  driver::Job& job =
      const_cast<driver::Job&>(api::Access::Impl(model).job);  // NOLINT(*-const-cast): no other holds it yet
  api::RequireIntactWeights(*job.program);
  job.program = capture::Unrecorded({});  // so that it no longer depends on an archive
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

// Python is asked only now and then, since that takes its lock. It runs its signal handlers then.
void SetProgress(Options& options, const std::function<bool(std::string)>& goes_on) {
  options.progress = [goes_on,
                      next = std::make_shared<std::chrono::steady_clock::time_point>()](std::string_view stage) {
    const auto now = std::chrono::steady_clock::now();
    if (now < *next) return true;
    *next = now + std::chrono::milliseconds(100);
    try {
      return goes_on(std::string(stage));
    } catch (const py::error_already_set&) {
      return false;  // an interrupt, which the caller has noted
    }
  };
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
      .def("clear_inputs", [](Options& self) { self.inputs.clear(); })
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
      .def("set_progress", SetProgress)
      .def_readwrite("target", &Options::target)
      .def_readwrite("without", &Options::without)
      .def_readwrite("precision", &Options::precision)
      .def_readwrite("quantize", &Options::quantize)
      .def_readwrite("state", &Options::state)
      .def_readwrite("first_state", &Options::first_state)
      .def_readwrite("extra_files", &Options::extra_files)
      .def_readwrite("cut_at", &Options::cut_at)
      .def_readwrite("outputs", &Options::outputs)
      .def_readwrite("checks_while_saving", &Options::checks_while_saving)
      .def_readwrite("cache_names", &Options::cache_names)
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
      .def_readwrite("metadata", &Options::metadata)
      .def_readwrite("strict", &Options::strict)
      .def_readwrite("source_lines", &Options::source_lines);
}

void BindBuilder(py::module_& module) {
  using custom::Builder;
  using custom::Value;
  py::class_<Value>(module, "Value")
      .def("dtype", &Value::dtype)
      .def("shape", &Value::shape)
      .def("constant", &Value::constant);
  py::class_<Builder>(module, "Builder")
      .def("op", &Builder::OpWithOutputs)
      .def("constant", &Builder::Constant)
      .def("copy_type", py::overload_cast<const Value&, const Value&>(&Builder::SetType))
      .def("set_type",
           py::overload_cast<const Value&, at::ScalarType, const std::optional<custom::Shape>&>(&Builder::SetType));
}

void BindModel(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def("save", Save)
      .def("initial_state", &Model::initial_state)
      .def("output_shapes", OutputShapes)
      .def("copy_weights", CopyWeights)
      .def("serialize", Serialize)
      .def("text", [](const Model& self) { return Text(serialize::ToText(*api::Access::Impl(self).exported.graph)); })
      .def("describe", DescribeModel)
      .def("verify", VerifyModel)
      .def("warnings", [](const Model& self) { return ToPython(self.warnings(), "warning"); })
      .def("assumptions", [](const Model& self) { return ToPython(self.assumptions(), "assumption"); });
  module.def("has_symbolic", [](const std::string& op) {
    const auto is_its = [&](const std::string& key) { return key.substr(0, key.find('.')) == op; };
    return std::ranges::any_of(symbolics::BuiltinRegistry()->registrations(),
                               [&](const auto& entry) { return std::ranges::any_of(entry.keys, is_its); });
  });
  module.def("default_opset", [](const Options& options) { return api::DefaultOpset(options); });
  module.def("item_name", [](const std::string& container, std::string key, std::string position) {
    return program::ItemName(container, {std::move(key), std::move(position)});
  });
}

}  // namespace
}  // namespace tsonnx

PYBIND11_MODULE(_native, module) {
  tsonnx::BindReports(module);
  tsonnx::BindOptions(module);
  tsonnx::BindRecordings(module);
  tsonnx::BindScriptAttributes(module);
  tsonnx::BindFunctionCaches(module);
  tsonnx::BindBuilder(module);
  tsonnx::BindVerifyOptions(module);
  tsonnx::BindSources(module);
  tsonnx::BindModel(module);
}
