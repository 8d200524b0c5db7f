#pragma once

#include <functional>
#include <string_view>

#include "symbolics/common/prelude.h"

// Makes symbolics of functions on tensors. They take the operator's first arguments, whatever its schema calls them.

namespace tsonnx::symbolics {

using UnaryFunction = std::function<Tensor(const Tensor&)>;
using BinaryFunction = std::function<Tensor(const Tensor&, const Tensor&)>;

Tensor TensorAt(Call& call, size_t position);

Symbolic Elementwise(UnaryFunction function);
Symbolic Elementwise(BinaryFunction function);
Symbolic Native(std::string_view op);  // an ONNX operator with one input

// For formulas of several steps. They are computed in float32 or wider, as in PyTorch, and rounded once.
Symbolic Formula(UnaryFunction function, DType at_least = kFloat32);
Symbolic Formula(BinaryFunction function, DType at_least = kFloat32);

// Registers a function whose operands promote to a floating dtype.
Registration& AddFloating(Registry& registry, Keys keys, Symbolic symbolic);
// Registers an operator whose operands are promoted.
Registration& AddOperator(Registry& registry, Keys keys, Symbolic symbolic, Promote policy = Promote::kCommon);

// Halves as float32; any other tensor as it is.
inline Tensor Widened(const Tensor& x) { return Cast(x, ComputeType(x.dtype())); }

// Integers in the default dtype; any other tensor as it is.
inline Tensor ToFloat(const Tensor& x) { return IsInteger(x.dtype()) ? Cast(x, DefaultDType(x.context())) : x; }

}  // namespace tsonnx::symbolics
