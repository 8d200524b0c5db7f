#pragma once

#include <functional>
#include <optional>

#include "lib/lowering/value.h"

// Branches and loops over the walk's values and the heap. A body may throw Raised, and may be run more than once.

namespace tsonnx::lowering {

// The value of a condition, if it is a constant or is known on the current path.
std::optional<bool> Decide(Context& context, const Scalar& condition);

// Lowers only the side that is taken if that is known, and else an If whose outputs are all that differs between the
// sides, in the results and on the heap. A side that raises vanishes.
Values Branch(Context& context, const Scalar& condition, const std::function<Values()>& then,
              const std::function<Values()>& otherwise);

struct LoopState {
  Scalar proceed;
  Values carried;
  Tensors scanned;  // for RunTimeLoop alone, which stacks them and returns them after the carried values
};
using LoopBody = std::function<LoopState(const Dim& index, const Values& carried)>;

// A Loop node. The body is lowered again until the forms of all that it changes are stable.
Values RunTimeLoop(Context& context, const Dim& trips, const LoopState& initial, const LoopBody& body);

// Unrolls a loop if its course is known and short, and else gives a RunTimeLoop.
Values Repeat(Context& context, const Dim& trips, const LoopState& initial, const LoopBody& body);

}  // namespace tsonnx::lowering
