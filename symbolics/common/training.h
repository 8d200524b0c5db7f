#pragma once

#include <string_view>

#include "symbolics/common/prelude.h"

// What operators do only for the sake of training.

namespace tsonnx::symbolics {

// Tells the user that a dropout which was switched on is left out.
void WarnOfDropout(Context& context);

// Stands for a result that PyTorch keeps for the backward pass. Using it refuses the export.
Poison BackwardOnly(std::string_view result);

}  // namespace tsonnx::symbolics
