#pragma once

#include <functional>

#include "lib/tape/tape.h"

// x.contiguous().view(shape)  =>  x.reshape(shape)
//
// In C++, contiguous() calls no operator if it has nothing to copy, as at a batch of 1. Without these steps, the tapes
// of all sizes line up.

namespace tsonnx::trace {

bool IsLayoutStep(const tape::Step& step);

// A step stays if `matters` says so for its position, and all do if an operator reads strides.
tape::Tape WithoutLayoutSteps(tape::Tape tape, const std::function<bool(size_t position)>& matters);

}  // namespace tsonnx::trace
