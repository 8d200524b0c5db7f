#include "python/src/recordings.h"

#include <pybind11/functional.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Generator.h>
#include <torch/csrc/Layout.h>
#include <torch/csrc/MemoryFormat.h>
#include <torch/csrc/QScheme.h>

#include "absl/container/flat_hash_map.h"
#include "lib/program/arguments.h"
#include "lib/torchscript/script_program.h"
#include "python/src/values.h"

namespace torch::jit {
// From pybind_utils.h, which takes longer to compile than all of this module.
c10::IValue toIValue(py::handle obj, const c10::TypePtr& type, std::optional<int32_t> length);  // NOLINT
}  // namespace torch::jit

namespace tsonnx {
namespace {

using tape::Operand;
using tape::Step;
using Tensors = std::vector<at::Tensor>;

struct Operator {
  tape::OperatorPtr pointer;
};

// Paths and messages may hold bytes that are not UTF-8.
std::string Bytes(py::handle text) { return text.attr("encode")("utf-8", "backslashreplace").cast<std::string>(); }

c10::IValue ToConstant(py::handle value, const c10::TypePtr& type) {
  PyObject* object = value.ptr();
  if (THPDtype_Check(object)) return reinterpret_cast<THPDtype*>(object)->scalar_type;
  if (THPLayout_Check(object)) return reinterpret_cast<THPLayout*>(object)->layout;
  if (THPMemoryFormat_Check(object)) return reinterpret_cast<THPMemoryFormat*>(object)->memory_format;
  if (THPQScheme_Check(object)) return static_cast<int64_t>(reinterpret_cast<THPQScheme*>(object)->qscheme);
  // THPGenerator_Check runs Python code, and takes an interrupt there for a yes.
  if (PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(THPGeneratorClass)))
    return reinterpret_cast<THPGenerator*>(object)->cdata;
  if (PyComplex_Check(object)) return value.cast<c10::complex<double>>();
  if (type != nullptr && (type->kind() == c10::TypeKind::EnumType || type->kind() == c10::TypeKind::ClassType)) {
    return torch::jit::toIValue(value, type, std::nullopt);
  }
  return ToIValue(value);
}

class TapeReader {
 public:
  Step Read(const py::tuple& fields) {
    Step step{.kind = static_cast<Step::Kind>(fields[0].cast<int>())};
    const py::object detail = fields[3];
    std::span<const c10::Argument> parameters;
    if (step.kind == Step::Kind::kOperator) {
      step.op = detail.cast<const Operator&>().pointer;
      parameters = step.op->schema().arguments();
      if (!fields[4].is_none()) step.pieces = fields[4].cast<int64_t>();
    } else if (step.kind == Step::Kind::kScript) {
      step.script = std::make_shared<torchscript::Script>(ToScript(detail));
      parameters = std::span(step.script->schema->arguments()).subspan(step.script->self ? 1 : 0);
    } else if (step.is_read()) {
      step.read = {.answer = ToConstant(detail.attr("answer"), nullptr),
                   .how = detail.attr("how").cast<std::string>(),
                   .form = static_cast<tape::Read::Form>(detail.attr("form").cast<int>()),
                   .can_be_told = detail.attr("can_be_told").cast<bool>(),
                   .landmarks = detail.attr("landmarks").cast<std::vector<double>>()};
    }
    for (const py::handle operand : fields[1]) {
      const size_t i = step.operands.size();
      step.operands.push_back(ToOperand(operand, i < parameters.size() ? parameters[i].type() : nullptr));
    }
    step.origin = Origin(fields[2], step.op.get());
    return step;
  }

 private:
  static torchscript::Script ToScript(py::handle callee) {
    const auto mode = callee.attr("mode").cast<Mode>();
    const py::object function = callee.attr("function");
    if (!py::hasattr(function, "owner")) {
      torchscript::Script script =
          torchscript::ScriptOf(*function.cast<torch::jit::StrongFunctionPtr>().function_, mode);
      if (const py::object module = callee.attr("module"); !module.is_none())
        script.self = module.cast<torch::jit::Module>();
      return script;
    }
    return torchscript::ScriptOf(function.attr("owner").cast<torch::jit::Module>(),
                                 function.attr("name").cast<std::string>(), mode, torchscript::Hooks::kLeftOut);
  }

  Operand ToOperand(py::handle value, const c10::TypePtr& type) const {
    if (py::type::handle_of(value).is(result_type_)) return Operand::Result(value.cast<size_t>());
    const bool is_dict = PyDict_Check(value.ptr());
    const bool is_list =
        PyList_Check(value.ptr()) || (type != nullptr && PyTuple_Check(value.ptr()) &&
                                      program::WithoutOptional(type)->kind() == c10::TypeKind::ListType);
    if (!is_dict && !is_list && !PyTuple_Check(value.ptr())) {
      return Operand::Constant(
          ToConstant(value, type != nullptr && !value.is_none() ? program::WithoutOptional(type) : nullptr));
    }
    Operand container{.kind = is_dict ? Operand::Kind::kDict : is_list ? Operand::Kind::kList : Operand::Kind::kTuple};
    for (const py::handle item : value) {
      container.items.push_back(ToOperand(item, nullptr));
      if (is_dict) container.items.push_back(ToOperand(value[item], nullptr));
    }
    return container;
  }

  // Each step has an origin of its own, by which passes tell that nodes are of one operator.
  ir::OriginPtr Origin(const py::tuple& site, const torch::jit::Operator* op) {
    const auto [entry, is_new] = sites_.try_emplace(site.ptr());
    if (is_new) {
      const auto line = std::make_shared<const ir::SourceLine>(Bytes(site[0]), site[1].cast<int>());
      entry->second = {.module_path = Bytes(site[2]), .locate = [line] { return *line; }};
    }
    return std::make_shared<const ir::Origin>(op != nullptr ? op->schema().name() : "", entry->second.module_path,
                                              entry->second.locate);
  }

  py::object result_type_ = py::module_::import("tsonnx._capture.tape").attr("Result");
  absl::flat_hash_map<const void*, ir::Origin> sites_;
};

py::object LeafToPython(const c10::IValue& value) {
  if (value.isTensor()) return py::cast(value.toTensor());
  if (value.isBool()) return py::cast(value.toBool());
  return value.isInt() ? py::cast(value.toInt()) : py::cast(value.toDouble());
}

py::list LeavesToPython(const capture::Arguments& leaves) {
  py::list result;
  for (const c10::IValue& leaf : leaves) result.append(LeafToPython(leaf));
  return result;
}

}  // namespace

capture::Recording ToRecording(py::handle recording) {
  capture::Recording result{.ending = static_cast<capture::Recording::Ending>(recording.attr("ending").cast<int>()),
                            .error = Bytes(recording.attr("error")),
                            .output_names = recording.attr("output_names").cast<std::vector<std::string>>(),
                            .outputs = recording.attr("outputs").cast<Tensors>(),
                            .was_told = recording.attr("was_told").cast<bool>(),
                            .draws = py::bool_(recording.attr("draws"))};
  TapeReader reader;
  for (const py::handle step : recording.attr("steps")) result.tape.push_back(reader.Read(step.cast<py::tuple>()));
  return result;
}

capture::EagerCode ToEagerCode(py::handle model, py::handle example) {
  capture::EagerCode code;
  for (const auto& [name, leaf] : model.attr("inputs").cast<std::vector<std::pair<std::string, py::object>>>()) {
    const c10::IValue value = ToIValue(leaf);
    code.interface.parameters.push_back({name, value.isTensor() ? c10::TensorType::get() : value.type()});
  }
  code.interface.result = c10::AnyType::get();
  if (!example.is_none()) code.interface.output_names = example.attr("output_names").cast<std::vector<std::string>>();
  code.interface.ran_in_eval_mode = model.attr("is_in_eval_mode").cast<bool>();
  code.interface.harmless_state = model.attr("state").attr("harmless_state").cast<std::set<std::string>>();
  for (const py::handle attribute : model.attr("attributes")()) {
    const auto [path, value, role] = attribute.cast<std::tuple<std::string, py::object, int>>();
    code.attributes.push_back({path, ToIValue(value), static_cast<tape::Attribute::Role>(role)});
  }
  code.record = [record = model.attr("record").cast<std::function<py::object(py::list, py::dict)>>()](
                    const capture::Arguments& arguments, const capture::Answers& answers) {
    const py::gil_scoped_acquire held;
    py::dict told;
    for (const auto& [position, answer] : answers) told[py::int_(position)] = LeafToPython(answer);
    return ToRecording(record(LeavesToPython(arguments), told));
  };
  code.run = [run = model.attr("run").cast<std::function<Tensors(py::list)>>()](const capture::Arguments& arguments) {
    const py::gil_scoped_acquire held;
    return run(LeavesToPython(arguments));
  };
  code.rerun = [rerun = model.attr("rerun").cast<std::function<std::optional<Tensors>(py::list, bool)>>()](
                   const capture::Arguments& arguments, bool as_second_call) {
    const py::gil_scoped_acquire held;
    return rerun(LeavesToPython(arguments), as_second_call);
  };
  return code;
}

void BindRecordings(py::module_& module) {
  py::class_<Operator>(module, "Operator").def(py::init([](const std::string& key) {
    return Operator{tape::FindOperator(key)};
  }));
}

}  // namespace tsonnx
