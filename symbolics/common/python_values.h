#pragma once

#include "symbolics/common/prelude.h"

// TorchScript's values of any type.

namespace tsonnx::symbolics::python {

// `a == b` of resolved values. As in a list, two tensors must have one element each.
Scalar ValuesEqual(Context& context, const Value& a, const Value& b);

// A List of resolved numbers or tensors as a Sequence, and a Sequence as it is. An empty List takes after `like`.
Sequence AsSequence(Context& context, const Value& list, const Value& like = None{});

// Whether the operator at hand was written in a Python module of PyTorch's own, such as "nn.functional".
bool IsInsideTorch(Context& context, std::string_view module);

}  // namespace tsonnx::symbolics::python
