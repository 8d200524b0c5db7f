#pragma once

#include <limits>
#include <numbers>
#include <span>

#include "symbolics/common/prelude.h"

// Elementwise functions that ONNX lacks, with PyTorch's results at zeros, infinities and NaN. The arguments of each
// have one dtype, and broadcast.

namespace tsonnx::symbolics {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Of any real dtype.
Tensor NonZero(const Tensor& x);  // bool
Tensor IsInf(const Tensor& x);
Tensor IsFinite(const Tensor& x);
Tensor SignBit(const Tensor& x);  // tells -0 from 0, but is false for every NaN
Tensor Signum(const Tensor& x);   // 0 for NaN

// Of floating dtypes.
inline Tensor Reciprocal(const Tensor& x) { return Emit("Reciprocal", {x}); }
inline Tensor Round(const Tensor& x) { return Emit("Round", {x}); }  // halves go to even
Tensor Trunc(const Tensor& x);
Tensor CopySign(const Tensor& magnitude, const Tensor& sign);
Tensor Hypot(const Tensor& a, const Tensor& b);
Tensor Atan2(const Tensor& y, const Tensor& x);
Tensor Log1p(const Tensor& x);
Tensor Expm1(const Tensor& x);
Tensor LogAddExp(const Tensor& a, const Tensor& b);
Tensor XLogY(const Tensor& x, const Tensor& y);
Tensor Lerp(const Tensor& start, const Tensor& end, const Tensor& weight);
Tensor Polynomial(const Tensor& x, std::span<const double> coefficients);  // the constant term first; at least two

// exp(x * x) * erfc(x) for x >= 0, and the functions that follow from it.
Tensor ScaledErfcOfNonNegative(const Tensor& x);
Tensor Erfc(const Tensor& x);
Tensor Erf(const Tensor& x);

}  // namespace tsonnx::symbolics
