#pragma once

#include <string_view>

#include "symbolics/common/prelude.h"

// What operators do only for the sake of training.

namespace tsonnx::symbolics {

// For an operator that trains. The file does as the call does, but code that tsonnx records or traces is meant to
// be in eval mode.
void NoteTrainingMode(Context& context);

// Random flags, each of which is false with this probability.
Tensor KeptByDropout(Context& context, const Dims& shape, const Scalar& probability);

// `x` with zeros where it is not kept, and the rest scaled up to make good the loss.
Tensor ApplyDropout(const Tensor& x, const Tensor& kept, const Scalar& probability);

// Both steps, element by element.
Tensor Dropout(const Tensor& x, const Scalar& probability);

// Stands for a result that PyTorch keeps for the backward pass. Using it refuses the export.
Poison BackwardOnly(std::string_view result);

}  // namespace tsonnx::symbolics
