#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lib/lowering/registry.h"

namespace tsonnx::api {

// For each result of an operator, the position of the written argument that it is, if it is one.
using ReturnedArguments = std::vector<std::optional<size_t>>;

// Carries out the writes of a custom operator, and is registered OnHeap. `symbolic` gives a Tuple: the operator's
// results, and then the new value of each written tensor that is not among them, in the schema's order. If it gives the
// results alone, a later read of those tensors is refused.
lowering::Symbolic WritingArguments(lowering::Symbolic symbolic, ReturnedArguments returned);

}  // namespace tsonnx::api
