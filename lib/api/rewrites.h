#pragma once

#include <tsonnx/rewrite.h>

#include "lib/ir/graph.h"

namespace tsonnx::api {

// An error names the pass by its position, and the rewrite by its name.
void RunCustomPass(ir::Model& model, const custom::Pass& pass, size_t position);
void RunRewrite(ir::Model& model, const custom::Rewrite& rewrite);

}  // namespace tsonnx::api
