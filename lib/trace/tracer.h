#pragma once

#include <functional>
#include <vector>

#include "lib/program/program.h"
#include "lib/torchscript/script.h"

namespace tsonnx::trace {

using Callable = std::function<std::vector<at::Tensor>(const std::vector<at::Tensor>&)>;

// Traces what C++ code does on this thread, as a method of a flat module whose attributes have the weights' full names.
// Unlike torch::jit::tracer::trace it keeps every write, runs no passes, and leaves all tensors as they were.
torchscript::Script Trace(const Callable& callable, const std::vector<at::Tensor>& examples,
                          const std::vector<program::Weight>& weights);

}  // namespace tsonnx::trace
