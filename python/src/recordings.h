#pragma once

#include <torch/csrc/utils/pybind.h>

#include "lib/capture/eager_code.h"

// Between tsonnx._capture and lib/capture.

namespace tsonnx {

capture::Recording ToRecording(py::handle recording);

// Its functions take the GIL themselves. `example` may be None.
capture::EagerCode ToEagerCode(py::handle model, py::handle example);

void BindRecordings(py::module_& module);

}  // namespace tsonnx
