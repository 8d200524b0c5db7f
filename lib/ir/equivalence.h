#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::ir {

// Whether two graphs, of one model or of two, are the same nodes on the same inputs and constants, in the same order.
bool Equivalent(const Graph& a, const Graph& b);

}  // namespace tsonnx::ir
