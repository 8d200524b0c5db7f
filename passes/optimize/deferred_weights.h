#pragma once

#include <string>

#include "lib/ir/graph.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {

// Whether the node transposes or scales a large constant that nothing else uses. Folding it would hold a second copy
// of the weight in memory, so it is left to the writer.
bool CanDefer(const ir::Node& node, const UseCounts& uses);

// Turns each such node into a deferred weight (lib/ir/deferred.h). It may run at any opset.
void DeferWeights(ir::Model& model);

// What to call the result of a node, given the name of the weight that it comes from. The name stays only where the
// numbers and their order do.
std::string DerivedName(const ir::Node& node, const std::string& weight_name);

}  // namespace tsonnx::passes
