#pragma once

#include <vector>

#include "lib/program/arguments.h"

namespace tsonnx::verify {

// Whether the inputs at these sizes are small enough to try.
bool IsAffordable(const program::Inputs& inputs, const program::Sizes& sizes, const program::Sizes& start);

// For each side of a branch on sizes, adds sizes that take it, as near to `start` as they can be. The graph is as
// lowered.
void AddSizesOfBranches(const ir::Model& graph, const program::Inputs& inputs, const program::Sizes& start,
                        std::vector<program::Sizes>& all);

}  // namespace tsonnx::verify
