#pragma once

#include "passes/common/flow.h"

namespace tsonnx::passes {

enum class Layers : bool { kGiveFinite, kHandOn };  // what convolutions and products with a weight are taken to do

// Of the inputs and the results of the nodes in question, those that may hold an infinity or a NaN that the caller
// gives or the model makes.
ValueSet MayBeNonFinite(const ir::Model& model, bool (*in_question)(const ir::Node&), Layers layers);

}  // namespace tsonnx::passes
