#pragma once

#include "lib/capture/subject.h"

namespace tsonnx::capture {

// if c: a; rest  else: b; rest   =>   if c: a  else: b;  rest
//
// Gives the guard at `position` in `own` the other side that `other` holds, but only as far as the two differ. Says
// whether it has: not if they share little, or if lowering cannot unite what they hand on.
bool Rejoin(const Subject& subject, tape::Tape& own, tape::Tape other, size_t position);

}  // namespace tsonnx::capture
