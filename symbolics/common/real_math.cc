#include "symbolics/common/real_math.h"

#include <cmath>
#include <vector>

namespace tsonnx::symbolics {

using std::numbers::pi;

Tensor NonZero(const Tensor& x) { return Cast(x, kBool); }

Tensor IsInf(const Tensor& x) { return IsFloating(x.dtype()) ? Emit("IsInf", {x}) : FullLike(NonZero(x), false); }

Tensor IsFinite(const Tensor& x) { return IsFloating(x.dtype()) ? Abs(x) < kInfinity : FullLike(NonZero(x), true); }

Tensor SignBit(const Tensor& x) {
  if (x.dtype() == kBool) return FullLike(x, false);
  return (IsFloating(x.dtype()) ? x + Reciprocal(x) : x) < 0;
}

Tensor Signum(const Tensor& x) {
  if (x.dtype() == kBool) return x;
  const Tensor sign = Emit("Sign", {x});
  return IsFloating(x.dtype()) ? Where(IsNaN(x), 0, sign) : sign;
}

// ONNX Runtime's Where keeps the sign of a zero only in its last operand.
Tensor Trunc(const Tensor& x) { return Where(x > 0, Floor(x), Ceil(x)); }

Tensor CopySign(const Tensor& magnitude, const Tensor& sign) {
  return Abs(magnitude) * Where(SignBit(sign), -1, ScalarLike(magnitude, 1));
}

Tensor Hypot(const Tensor& a, const Tensor& b) {
  const Tensor abs_a = Abs(a);
  const Tensor abs_b = Abs(b);
  const Tensor large = Maximum(abs_a, abs_b);
  const Tensor ratio = Where(Eq(large, 0), 0, Minimum(abs_a, abs_b) / large);
  return Where(IsInf(a) | IsInf(b), kInfinity, large * Sqrt(ratio * ratio + 1));
}

Tensor Atan2(const Tensor& y, const Tensor& x) {
  const Tensor rise = Abs(y);
  const Tensor run = Abs(x);
  const Tensor slope = Where(Eq(rise, run), Emit("Sign", {rise}), rise / run);  // 0/0 is 0, and inf/inf is 1
  const Tensor acute = Emit("Atan", {slope});
  return CopySign(Where(SignBit(x), pi - acute, acute), y);
}

Tensor Log1p(const Tensor& x) { return ir::Log1pOf(x); }

Tensor Expm1(const Tensor& x) { return Tanh(x * 0.5) * (Exp(x) + 1); }

Tensor LogAddExp(const Tensor& a, const Tensor& b) {
  const Tensor gap = Where(Eq(a, b), 0, Abs(a - b));  // equal infinities have no difference
  return Maximum(a, b) + Log1p(Exp(-gap));
}

Tensor XLogY(const Tensor& x, const Tensor& y) { return Where(Eq(x, 0) & !IsNaN(y), 0, x * Log(y)); }

// Starts from the nearer end, so that weights of 0 and 1 are exact.
Tensor Lerp(const Tensor& start, const Tensor& end, const Tensor& weight) {
  const Tensor span = end - start;
  return Where(Abs(weight) < 0.5, start + weight * span, end - span * (1 - weight));
}

Tensor Polynomial(const Tensor& x, std::span<const double> coefficients) {
  Tensor sum = ScalarLike(x, coefficients.back());
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = sum * x + coefficients[i];
  return sum;
}

// The midpoint rule for (2x / pi) * integral of exp(-t^2) / (t^2 + x^2) over t > 0, plus the residue of the pole at
// t = ix while that is near. What remains is of the order of exp(-(pi / step)^2), below float64's precision.
Tensor ScaledErfcOfNonNegative(const Tensor& x) {
  constexpr double kStep = 0.5;
  const int nodes = x.dtype() == kFloat64 ? 12 : 8;
  std::vector<double> squares;
  std::vector<double> weights;
  for (int i = 0; i < nodes; ++i) {
    squares.push_back(std::pow((i + 0.5) * kStep, 2));
    weights.push_back(2 * kStep / pi * std::exp(-squares.back()));
  }
  const Tensor column = Unsqueeze(x, -1);
  const Tensor denominators = RealsTensor(x.context(), squares, x.dtype()) / column + column;
  const Tensor integral = Sum(RealsTensor(x.context(), weights, x.dtype()) / denominators, {-1});
  const Tensor residue = 2 * Exp(x * x) / (Exp(x * (2 * pi / kStep)) + 1);
  return integral + Where(x < pi / kStep, residue, 0);
}

Tensor Erfc(const Tensor& x) {
  const Tensor tail = Exp(-(x * x)) * ScaledErfcOfNonNegative(Abs(x));
  return Where(x < 0, 2 - tail, tail);
}

Tensor Erf(const Tensor& x) {
  if (x.dtype() != kFloat64) return Emit("Erf", {x});
  // Runtimes have no float64 kernel. Near zero, where 1 - erfc cancels, Taylor's series takes over.
  std::vector<double> taylor(8);
  double term = 2 * std::numbers::inv_sqrtpi;
  for (int k = 0; k < std::ssize(taylor); ++k) {
    taylor[k] = term / (2 * k + 1);
    term /= -(k + 1);
  }
  return Where(Abs(x) > 0.2, 1 - Erfc(x), x * Polynomial(x * x, taylor));
}

}  // namespace tsonnx::symbolics
