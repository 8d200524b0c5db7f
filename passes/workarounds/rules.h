#pragma once

#include "passes/common/site.h"

// The workarounds that legalising applies, since they must also see what it emits.

namespace tsonnx::passes {

// This runs once, before the rules: the Erf of a Gelu that a rule decomposes needs no guard.
void KeepNaNThroughErf(ir::Model& model);

// Each leaves alone the nodes that are not its business.
Replacement PreventFalseNorm(const Site& site);
Replacement PreventWrongFusion(const Site& site);
Replacement MendKernel(const Site& site);
Replacement SplitInLoop(const Site& site);
Replacement ReduceIntegersExactly(const Site& site);  // a ReduceSum or ReduceProd of integers

// The mean(x) of a division that ONNX Runtime would fuse into a layer norm of x, or null.
const ir::Node* MeanOfWrittenOutNorm(const ir::Node& division);

}  // namespace tsonnx::passes
