#pragma once

#include <string_view>
#include <vector>

#include "passes/common/site.h"

// The means of keeping ONNX Runtime's optimiser from fusing a pattern.

namespace tsonnx::passes {

// The producer, if it is `op`, once the nodes that the runtime removes or looks through are skipped.
const ir::Node* Behind(const ir::Value* value, std::string_view op);

// The same, where any transposes and reshapes in between are skipped too.
const ir::Node* BehindMoves(const ir::Value* value, std::string_view op);

// A Transpose from which only nodes that keep the shape lead to the value, so that the runtime may move it there.
const ir::Node* TransposeBefore(const ir::Value* value);

// The orders of the transposes that the runtime may move up to the value, merging those that meet on the way.
std::vector<Ints> MergedTransposesBefore(const ir::Value* value);

// Whether a Transpose is among the few nodes before the value, with no reshape or product in between.
bool FollowsTranspose(const ir::Value* value);

// Puts two reshapes before an input, which unlike a copy stop a Transpose that the runtime is moving.
void ReshapeInput(const Site& site, size_t index);

// The same with one, for an input whose sizes the runtime does not know.
void ReshapeDynamicInput(const Site& site, size_t index);

// Puts a node that only copies, a Concat or a Sum of one tensor, before an input.
void CopyInput(const Site& site, size_t index);

}  // namespace tsonnx::passes
