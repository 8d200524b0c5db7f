#include "symbolics/common/complex_math.h"

#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics {
namespace {

struct Parts {
  explicit Parts(const Tensor& z) : real(RealPart(z)), imag(ImagPart(z)) {}

  Tensor real;
  Tensor imag;
};

Tensor ComplexMultiply(const Tensor& a, const Tensor& b) {
  const Parts x(a);
  const Parts y(b);
  return MakeComplex(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real);
}

// The divisor is scaled first, so that its square neither overflows nor vanishes. Zero divides like a real zero.
Tensor ComplexDivide(const Tensor& a, const Tensor& b) {
  const Parts x(a);
  const Parts y(b);
  const Tensor scale = Maximum(Abs(y.real), Abs(y.imag));
  const auto scaled = [&](const Tensor& part) { return Where(Eq(Abs(part), scale), Signum(part), part / scale); };
  const Tensor real = Where(Eq(scale, 0), 1, scaled(y.real));
  const Tensor imag = scaled(y.imag);
  const Tensor divisor = (real * real + imag * imag) * scale;
  return MakeComplex((x.real * real + x.imag * imag) / divisor, (x.imag * real - x.real * imag) / divisor);
}

}  // namespace

Tensor OnEachPart(const Tensor& z, const std::function<Tensor(const Tensor&)>& linear) {
  if (!IsComplex(z.dtype())) return linear(z);
  const auto [real, imag] = Parts(z);
  return MakeComplex(linear(real), linear(imag));
}

Tensor OnEachPart(const Tensor& a, const Tensor& b, const std::function<Tensor(const Tensor&, const Tensor&)>& linear) {
  if (!IsComplex(a.dtype())) return linear(a, b);
  const Parts x(a);
  const Parts y(b);
  return MakeComplex(linear(x.real, y.real), linear(x.imag, y.imag));
}

Tensor Conjugate(const Tensor& z) {
  if (!IsComplex(z.dtype())) return z;
  return Tensor::Complex(z.stored() * Cast(IntsTensor(z.context(), Ints{1, -1}), StoredAs(z.dtype())));
}

Tensor Magnitude(const Tensor& z) {
  if (IsComplex(z.dtype())) return Hypot(RealPart(z), ImagPart(z));
  return z.dtype() == kBool || IsUnsigned(z.dtype()) ? z : Abs(z);
}

Tensor ComplexAngle(const Tensor& z) { return Atan2(ImagPart(z), RealPart(z)); }

Tensor FromPolar(const Tensor& magnitude, const Tensor& angle) {
  return MakeComplex(magnitude * Cos(angle), magnitude * Sin(angle));
}

Tensor Times(const Tensor& a, const Tensor& b) {
  if (IsComplex(a.dtype())) return ComplexMultiply(a, b);
  return a.dtype() == kBool ? a & b : a * b;
}

Tensor Over(const Tensor& a, const Tensor& b) { return IsComplex(a.dtype()) ? ComplexDivide(a, b) : a / b; }

Tensor Plus(const Tensor& a, const Tensor& b) {
  if (IsComplex(a.dtype())) return Tensor::Complex(a.stored() + b.stored());
  return a.dtype() == kBool ? a | b : a + b;
}

Tensor Minus(const Tensor& a, const Tensor& b) {
  RaiseUnless(a.dtype() != kBool, "subtraction of bool tensors is not supported; use ^ or logical_xor");
  return IsComplex(a.dtype()) ? Tensor::Complex(a.stored() - b.stored()) : a - b;
}

Tensor Either(const Tensor& condition, const Tensor& a, const Tensor& b) {
  if (!IsComplex(a.dtype())) return Where(condition, a, b);
  return Tensor::Complex(Where(Unsqueeze(condition, -1), a.stored(), b.stored()));
}

Tensor IsZero(const Tensor& z) { return IsComplex(z.dtype()) ? !NonZero(z) : Eq(z, 0); }

Tensor NumberLike(const Tensor& z, double number) { return Scalar(number).ToTensor(z.context(), z.dtype()); }

Tensor ComplexExp(const Tensor& z) {
  const auto [real, imag] = Parts(z);
  const Tensor magnitude = Exp(real);
  return MakeComplex(magnitude * Cos(imag), Where(Eq(imag, 0), imag, magnitude * Sin(imag)));
}

Tensor ComplexLog(const Tensor& z) { return MakeComplex(Log(Magnitude(z)), ComplexAngle(z)); }

// The larger part of the root needs no subtraction, and the smaller follows from it.
Tensor ComplexSqrt(const Tensor& z) {
  const auto [real, imag] = Parts(z);
  const Tensor large = Sqrt(Magnitude(z) * 0.5 + Abs(real) * 0.5);
  const Tensor small = Where(Eq(large, 0), 0, Abs(imag) / (large * 2));
  const Tensor left = real < 0;
  return MakeComplex(Where(left, small, large), CopySign(Where(left, large, small), imag));
}

Tensor ComplexPow(const Tensor& base, const Tensor& exponent) {
  const auto [real, imag] = Parts(exponent);
  const Tensor radius = Magnitude(base);
  const Tensor angle = ComplexAngle(base);
  const Tensor twist = Where(Eq(radius, 0), 0, imag * Log(radius));
  return FromPolar(Pow(radius, real) * Exp(-(imag * angle)), real * angle + twist);
}

}  // namespace tsonnx::symbolics
