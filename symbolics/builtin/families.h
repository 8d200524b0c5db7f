#pragma once

#include <functional>
#include <memory>

#include "lib/lowering/registry.h"

namespace tsonnx::symbolics {

// Every built-in symbolic, and what `extend` adds or replaces. Without that, all callers share one registry.
std::shared_ptr<const lowering::Registry> BuiltinRegistry(const std::function<void(lowering::Registry&)>& extend = {});

}  // namespace tsonnx::symbolics
