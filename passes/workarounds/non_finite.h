#pragma once

#include "passes/common/flow.h"

namespace tsonnx::passes {

enum class LearnedLayers : bool { kAssumedFinite, kPropagate };  // whether what is not finite gets through them

// Of the inputs and the results of the nodes in question, those that may hold an infinity or a NaN that the caller
// gives or the model makes.
ValueSet MayBeNonFinite(const ir::Model& model, bool (*in_question)(const ir::Node&), LearnedLayers layers);

}  // namespace tsonnx::passes
