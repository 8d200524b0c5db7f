#pragma once

#include "lib/ir/builder.h"
#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Turns each None into an empty Optional, in its place, and wraps a plain value wherever an Optional is expected of it:
// on an edge of an If or Loop, or as an output of the model. Afterwards both ends of each edge have one type.
void MaterializeOptionals(ir::Model& model);

ir::Value* EmptyOptional(ir::Type type, ir::Builder& builder);

}  // namespace tsonnx::passes
