#pragma once

#include <torch/csrc/utils/pybind.h>

namespace tsonnx {

// Throws a TypeError for what TorchScript has no value for.
c10::IValue ToIValue(py::handle value);

}  // namespace tsonnx
