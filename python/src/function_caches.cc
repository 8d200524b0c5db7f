#include "python/src/function_caches.h"

#include <utility>

namespace tsonnx {
namespace {

ternaryfunc plain_call = nullptr;
thread_local const void* innermost_caller = nullptr;

PyObject* NotedCall(PyObject* self, PyObject* args, PyObject* kwargs) {
  const void* outer = std::exchange(innermost_caller, PyEval_GetFrame());
  PyObject* result = plain_call(self, args, kwargs);
  innermost_caller = outer;
  return result;
}

}  // namespace

void WatchFunctionCaches(bool on) {
  const pybind11::object wrapper = pybind11::module_::import("functools").attr("_lru_cache_wrapper");
  if (!PyType_Check(wrapper.ptr())) return;
  ternaryfunc& call = reinterpret_cast<PyTypeObject*>(wrapper.ptr())->tp_call;
  if (call != NotedCall) plain_call = call;
  call = on ? NotedCall : plain_call;
}

bool CallsFunctionCache(pybind11::handle frame) { return frame.ptr() == innermost_caller; }

}  // namespace tsonnx
