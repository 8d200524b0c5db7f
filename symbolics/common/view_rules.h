#pragma once

#include <optional>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

// Registers a view, and the operators that return the same elements as a new tensor.
void AddViewAndCopy(Registry& registry, Keys views, Keys copies, const Symbolic& symbolic, ViewRules rules);

// For a view whose elements are those of its first argument, in the same order.
ViewRules OrderKeepingRules();
// The strides with which a tensor can be seen in another shape, if it provably can.
std::optional<Dims> StridesAfterReshape(const Dims& shape, const Layout& layout, const Dims& new_shape);

}  // namespace tsonnx::symbolics
