#pragma once

#include <functional>

#include "symbolics/common/prelude.h"

// Complex arithmetic on the real and imaginary parts. Arguments are complex, of one dtype, and broadcast.

namespace tsonnx::symbolics {

// Applies a linear function to the real and to the imaginary part; to a real tensor, just once.
Tensor OnEachPart(const Tensor& z, const std::function<Tensor(const Tensor&)>& linear);
Tensor OnEachPart(const Tensor& a, const Tensor& b, const std::function<Tensor(const Tensor&, const Tensor&)>& linear);

Tensor Conjugate(const Tensor& z);  // of a real tensor too
Tensor Magnitude(const Tensor& z);  // real; of a real tensor too
Tensor ComplexAngle(const Tensor& z);
Tensor FromPolar(const Tensor& magnitude, const Tensor& angle);  // of real tensors

// These take real tensors too.
Tensor Plus(const Tensor& a, const Tensor& b);
Tensor Minus(const Tensor& a, const Tensor& b);
Tensor Times(const Tensor& a, const Tensor& b);
Tensor Over(const Tensor& a, const Tensor& b);
Tensor Either(const Tensor& condition, const Tensor& a, const Tensor& b);  // Where
Tensor IsZero(const Tensor& z);
Tensor NumberLike(const Tensor& z, double number);

Tensor ComplexExp(const Tensor& z);
Tensor ComplexLog(const Tensor& z);
Tensor ComplexSqrt(const Tensor& z);
Tensor ComplexPow(const Tensor& base, const Tensor& exponent);

}  // namespace tsonnx::symbolics
