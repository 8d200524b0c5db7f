#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <string>

#include "lib/lowering/value.h"

namespace tsonnx::torchscript {

// The packed parameters of a quantized layer as a Record (see lib/lowering/packed_layer.h) whose weights are named
// after `name`. Gives nothing for an object of any other class.
std::optional<lowering::Value> UnpackWeights(lowering::Context& context, const c10::IValue& object,
                                             const std::string& name);

}  // namespace tsonnx::torchscript
