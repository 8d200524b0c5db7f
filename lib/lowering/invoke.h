#pragma once

#include <functional>
#include <optional>

#include "lib/lowering/registry.h"

namespace tsonnx::lowering {

// Runs a symbolic on resolved arguments, with all that its registration asks for: promotion, the handling of complex
// and quantized tensors, and the check that no argument was ignored.
Value Invoke(const Registration& registration, Call call);

// Applies a function that only moves elements to tensors of one logical dtype, part by part.
std::optional<Tensor> MoveParts(const Tensors& tensors,
                                const std::function<std::optional<Tensor>(const Tensors&)>& move);

}  // namespace tsonnx::lowering
