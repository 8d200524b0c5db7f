#pragma once

#include "absl/container/flat_hash_set.h"
#include "lib/ir/graph.h"

namespace tsonnx::ir {

// Every value that the graph's outputs may depend on.
absl::flat_hash_set<const Value*> Dependencies(const Graph& graph);

}  // namespace tsonnx::ir
