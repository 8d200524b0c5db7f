#pragma once

#include <exception>
#include <string>

namespace tsonnx::aten {

// What an exception says, in one line and without libtorch's stack traces.
std::string Summarize(const std::exception& exception);

}  // namespace tsonnx::aten
