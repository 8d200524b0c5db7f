#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Lays the outer levels of a deep nest of Ifs, such as a long chain of elifs or early returns, side by side. The time
// that ONNX Runtime takes to load a model doubles with each level, and protobuf cannot read more than 30.
//
// Each stretch of nodes goes into an If of its own, under all the conditions that it stood under, whose other side
// gives empty fillers. The old If remains, only to choose among their results. The types of what leaves a stretch hold
// only where its conditions do, so no pass that moves or simplifies nodes may follow.
void FlattenBranchChains(ir::Model& model);

}  // namespace tsonnx::passes
