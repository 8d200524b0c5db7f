#pragma once

#include <torch/csrc/utils/pybind.h>

namespace tsonnx {

// Lets Python say which calls of a function under lru_cache go around its cache.
void BindFunctionCaches(py::module_& module);

}  // namespace tsonnx
