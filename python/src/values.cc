#include "python/src/values.h"

#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/jit/api/object.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace tsonnx {

c10::IValue ToIValue(py::handle value) {
  if (value.is_none()) return {};
  if (THPVariable_CheckExact(value.ptr())) return THPVariable_Unpack(value.ptr());
  if (py::isinstance<py::bool_>(value)) return value.cast<bool>();
  if (py::isinstance<py::int_>(value)) return value.cast<int64_t>();
  if (py::isinstance<py::float_>(value)) return value.cast<double>();
  if (py::isinstance<py::str>(value)) return value.cast<std::string>();
  if (Py_EnterRecursiveCall(" in an input that holds itself") != 0) throw py::error_already_set();
  const absl::Cleanup leave = Py_LeaveRecursiveCall;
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
  // An instance of a script class is a dict of its fields.
  if (py::hasattr(value, "__dict__") && PyCallable_Check(value.ptr()) == 0) return ToIValue(value.attr("__dict__"));
  throw py::type_error(absl::StrCat("a ", Py_TYPE(value.ptr())->tp_name, " cannot be an input of a scripted model"));
}

}  // namespace tsonnx
