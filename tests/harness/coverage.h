#pragma once

#include "lib/lowering/registry.h"

namespace tsonnx::testing {

// The registry that all tests export with, and which of its symbolics they have run.
const lowering::Registry& TestedRegistry();
void MarkReached(const lowering::Registration& registration);
bool WasReached(const lowering::Registration& registration);

}  // namespace tsonnx::testing
