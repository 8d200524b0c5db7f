#pragma once

#include "lib/lowering/registry.h"

namespace tsonnx::symbolics {

// A registry that holds every built-in symbolic.
lowering::Registry BuiltinRegistry();

}  // namespace tsonnx::symbolics
