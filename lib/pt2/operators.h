#pragma once

#include <string>
#include <vector>

#include "lib/pt2/numbers.h"

namespace tsonnx::pt2 {

struct NamedArgument {
  std::string name;  // empty if it goes by position
  Typed value;
};

// The step for `torch.ops.aten.add.Tensor`, with an operand for each argument of its schema. Python defines some
// operators that libtorch alone does not know. Those get a schema from the call, so that they can be lowered, or
// refused by name. `results` are then "Tensor" or "Tensor[]".
tape::Step OperatorStep(std::string_view target, std::vector<NamedArgument> arguments,
                        const std::vector<std::string>& results);

// Autocast leaves no casts in a program. Adds those that it makes, given the dtype of the operator's result.
void CastAsAutocastDoes(std::string_view target, at::ScalarType result, std::vector<NamedArgument>& arguments);

}  // namespace tsonnx::pt2
