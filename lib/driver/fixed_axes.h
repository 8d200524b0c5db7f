#pragma once

#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::driver {

// The dynamic axes that can have only one size, such as a linear layer's features, each with the first operator that
// needs that size.
std::vector<ir::Diagnostic> FixedAxes(const ir::Graph& graph);

}  // namespace tsonnx::driver
