#pragma once

#include <torch/csrc/utils/pybind.h>

namespace tsonnx {

// Lets Python save the attributes of a script module, and put them back.
void BindScriptAttributes(py::module_& module);

}  // namespace tsonnx
