#pragma once

#include <string_view>
#include <vector>

#include "passes/common/site.h"

// What ONNX Runtime's optimiser may find before a value, once it has removed or moved other nodes.

namespace tsonnx::passes {

// The producer, if it is `op`, once the nodes that the runtime removes or looks through are skipped.
const ir::Node* Behind(const ir::Value* value, std::string_view op);

// The same, where any transposes and reshapes in between are skipped too.
const ir::Node* BehindMoves(const ir::Value* value, std::string_view op);

// A Transpose from which only nodes that keep the shape lead to the value, so that the runtime may move it there.
const ir::Node* TransposeBefore(const ir::Value* value);

// The orders of the transposes that the runtime may move up to the value, merging those that meet on the way.
std::vector<Ints> MergedTransposesBefore(const ir::Value* value);

// Whether a Transpose is among the few nodes before the value, with no reshape or product in between. Yes also if
// the search is cut short.
bool FollowsTranspose(const ir::Value* value);

}  // namespace tsonnx::passes
