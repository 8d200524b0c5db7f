#pragma once

#include <torch/csrc/utils/pybind.h>
#include <tsonnx/verify.h>

#include <string>
#include <vector>

#include "lib/capture/same_program.h"
#include "lib/program/failure.h"

// What the library has to say, as Python's values and exceptions.

namespace tsonnx {

py::object Text(const std::string& text);                // names in a model are bytes, and need not be UTF-8
py::tuple Texts(const std::vector<std::string>& lines);  // fit for a terminal
py::list ToPython(const std::vector<Diagnostic>& diagnostics, std::string_view severity);
py::dict ToPython(const Report& report);

// Runs the library without the GIL. What Python raises meanwhile passes through as it is.
template <typename Body>
auto WithoutGil(Body body) {
  const py::gil_scoped_release released;
  try {
    return body();
  } catch (const py::error_already_set&) {
    throw;
  } catch (const capture::Unrepeatable&) {
    throw;
  } catch (...) {
    throw program::Failure(Diagnostics(program::CurrentExceptionAsStatus()));
  }
}

void BindReports(py::module_& module);

}  // namespace tsonnx
