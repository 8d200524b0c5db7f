#pragma once

#include <optional>
#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::aten {

// An ir::Evaluator over ATen: the outputs of a node in the modern form whose inputs are all constant. Gives nothing
// for an operator or attribute that it does not know, and for inputs on which the operator would fail.
std::optional<std::vector<ir::TensorData>> Evaluate(const ir::Node& node);

}  // namespace tsonnx::aten
