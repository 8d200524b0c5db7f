#pragma once

#include <string_view>

#include "lib/ir/graph.h"

namespace tsonnx::ir {

// A deferred weight is an initializer that the writer computes from another, a block at a time, so that it never
// exists in memory as a whole. Until then it is a node whose inputs are constant.
inline constexpr std::string_view kTransposedWeightOp = "tsonnx::TransposedWeight";  // (matrix)
inline constexpr std::string_view kScaledWeightOp = "tsonnx::ScaledWeight";  // (float32 weight, factors along axis 0)

inline bool IsDeferredWeight(const Node& node) { return node.op == kTransposedWeightOp || node.op == kScaledWeightOp; }

}  // namespace tsonnx::ir
