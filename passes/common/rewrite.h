#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lib/ir/builder.h"
#include "lib/ir/graph.h"

namespace tsonnx::passes {

// The values that take the place of a node's outputs, or nothing to keep the node.
using Replacement = std::optional<ir::ValueList>;

// Sees each node once, in order, with its inputs already replaced and its subgraphs already rewritten. What it emits
// lands just before the node and carries the node's origin. It may also change the node in place and keep it.
using Rule = std::function<Replacement(ir::Node&, ir::Builder&)>;

// Applies a rule to the whole model in one sweep, and says whether it replaced anything. A refusal leaves with the
// origin of the node at hand.
bool Rewrite(ir::Model& model, const Rule& rule, ir::Evaluator evaluator = {});

}  // namespace tsonnx::passes
