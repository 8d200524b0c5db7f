#pragma once

#include "passes/common/flow.h"

namespace tsonnx::passes {

// Of the first inputs and the results of the nodes in question, those that may hold an infinity or a NaN: one that the
// caller gives or the model makes, with no convolution or product with a weight since.
ValueSet MayBeNonFinite(const ir::Model& model, bool (*in_question)(const ir::Node&));

}  // namespace tsonnx::passes
