#pragma once

#include <optional>

#include "symbolics/common/prelude.h"

// TorchScript's ints, floats and bools. Static arguments give a static result and emit nothing.

namespace tsonnx::symbolics::python {

// An operator's argument, whatever its schema calls it.
Scalar NumberAt(Call& call, size_t position);
inline bool IsIntegral(const Scalar& number) { return number.is_int() || number.is_bool(); }
Tensor RealTensor(Context& context, const Scalar& number);  // float64[]; refuses a complex number

Scalar ToBool(Context& context, const Scalar& number);
Scalar ToFloat(Context& context, const Scalar& number);

// Of bools.
Scalar Not(const Scalar& a);
Scalar And(const Scalar& a, const Scalar& b);
Scalar Or(const Scalar& a, const Scalar& b);

Scalar IsEqual(Context& context, const Scalar& a, const Scalar& b);
Scalar IsLess(Context& context, const Scalar& a, const Scalar& b);
Scalar IsAtMost(Context& context, const Scalar& a, const Scalar& b);
// `a if condition else b`, for numbers of one type.
Scalar Choose(Context& context, const Scalar& condition, const Scalar& a, const Scalar& b);

Scalar Plus(Context& context, const Scalar& a, const Scalar& b);
Scalar Minus(Context& context, const Scalar& a, const Scalar& b);
Scalar Times(Context& context, const Scalar& a, const Scalar& b);
Scalar Over(Context& context, const Scalar& a, const Scalar& b);

// These give `b` when either is NaN.
Scalar Least(Context& context, const Scalar& a, const Scalar& b);
Scalar Greatest(Context& context, const Scalar& a, const Scalar& b);

// Rounding to an int. A quotient of sizes, as in math.ceil(n / 8), stays an expression of those sizes.
Dim RoundedDown(const Scalar& number);
Dim RoundedUp(const Scalar& number);
Dim Truncated(const Scalar& number);

// len(range(start, end, step)), for a step of either sign.
Dim RangeLength(const Dim& start, const Dim& end, const Dim& step);

}  // namespace tsonnx::symbolics::python
