#pragma once

#include <cstddef>

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Carried value k of a Loop is its input and its body's input kLoopInputs + k, its body's output kLoopOutputs + k,
// and its output k. The outputs that follow those are scanned.
inline constexpr size_t kLoopInputs = 2;   // the trip count and the condition
inline constexpr size_t kLoopOutputs = 1;  // the condition

inline ir::Graph& Body(const ir::Node& loop) { return *loop.subgraphs.front(); }
inline size_t CarriedCount(const ir::Node& loop) { return Body(loop).inputs.size() - kLoopInputs; }

inline ir::Graph& Branch(const ir::Node& node, bool condition) { return *node.subgraphs[condition ? 0 : 1]; }

}  // namespace tsonnx::passes
