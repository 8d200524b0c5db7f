#pragma once

#include "lib/ir/graph.h"
#include "passes/common/options.h"

namespace tsonnx::passes {

// Rewrites the modern form for `options.opset`, and around the dtypes for which ONNX or ONNX Runtime lacks an
// operator. Refuses, naming the opset that is needed, where no exact rewrite exists. Afterwards the nodes are no longer
// in the modern form, so only passes that ignore what an operator means may follow.
void Legalize(ir::Model& model, const Options& options);

// Refuses a finished graph that still has an operator which the target lacks.
void RequireTargetOperators(ir::Model& model, const Options& options);

// Whether there is a way to write an operator with others.
bool CanDoWithout(std::string_view op);

}  // namespace tsonnx::passes
