#include "python/src/function_caches.h"

namespace tsonnx {
namespace {

// functools' caches are written in C, so no Python code can stand in for their call.
ternaryfunc cached_call = nullptr;
PyObject* goes_around_cache = nullptr;

PyObject* CallCachedFunction(PyObject* self, PyObject* args, PyObject* kwargs) {
  const auto answer = py::reinterpret_steal<py::object>(
      PyObject_CallFunctionObjArgs(goes_around_cache, args, kwargs != nullptr ? kwargs : Py_None, nullptr));
  if (!answer) return nullptr;
  if (answer.ptr() != Py_True) return cached_call(self, args, kwargs);
  const auto function = py::reinterpret_steal<py::object>(PyObject_GetAttrString(self, "__wrapped__"));
  return function ? PyObject_Call(function.ptr(), args, kwargs) : nullptr;
}

// The test must outlive every call, on any thread.
void GoAroundCaches(py::handle test) {
  const py::object wrapper = py::module_::import("functools").attr("_lru_cache_wrapper");
  ternaryfunc& call = reinterpret_cast<PyTypeObject*>(wrapper.ptr())->tp_call;
  if (call != CallCachedFunction) cached_call = call;
  if (!test.is_none()) goes_around_cache = test.ptr();
  call = test.is_none() ? cached_call : CallCachedFunction;
}

}  // namespace

void BindFunctionCaches(py::module_& module) { module.def("go_around_caches", GoAroundCaches); }

}  // namespace tsonnx
