#pragma once

#include <cstdint>

#include "lib/lowering/value.h"

// How the result of an in-place or out= form gets into the tensor that takes it.

namespace tsonnx::lowering {

// What an operator does to a target that has another shape than its result.
enum class Fit : uint8_t {
  kExact,    // it raises: add_
  kResize,   // the target takes that shape, from its first element on: add(out=)
  kByCount,  // the same, unless the target has as many elements, and then keeps its shape: arange(out=)
  kKeeping,  // as kResize, but the new elements are whatever the storage holds: resize_
};

void Assign(Context& context, const Value& target, const Tensor& result, Fit fit);

// Makes a tensor object stand for another tensor, as unsqueeze_ and resize_ do.
void Rebind(Context& context, const Value& target, const Value& source);

}  // namespace tsonnx::lowering
