#pragma once

#include <torch/csrc/utils/pybind.h>
#include <tsonnx/export.h>

#include "lib/program/arguments.h"

namespace tsonnx {

// With what only Python declares.
struct Options : ExportOptions {
  decltype(program::Declaration::axes_in_order) axes_in_order;
  bool cache_names = false;
  bool checks_while_saving = false;
  std::optional<std::map<std::string, at::Tensor>> first_state;  // of eager code, whose state is among its arguments
};

// The class Source: a model from any front end, to be exported or verified.
void BindSources(py::module_& module);

}  // namespace tsonnx
