#pragma once

#include <initializer_list>
#include <string_view>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::python {

// Registers an operator on strings. They are mostly error messages that never reach the graph, so one that cannot be
// worked out gives poison, and the export is refused only if that is used.
void AddStringOperator(Registry& registry, Keys keys, Symbolic symbolic);

}  // namespace tsonnx::symbolics::python
