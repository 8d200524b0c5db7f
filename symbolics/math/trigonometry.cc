// Circular and hyperbolic functions, and their inverses.

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::trigonometry {
namespace {

using std::numbers::pi;

Tensor SineOverAngle(const Tensor& angle) { return Where(Eq(angle, 0), 1, Sin(angle) / angle); }
Tensor Sinc(const Tensor& x) { return SineOverAngle(x * pi); }
Tensor SphericalBesselJ0(const Tensor& x) { return Where(IsInf(x), 0, SineOverAngle(x)); }

// `function` is Sinh or Cosh, which overflows before the product does. By then it is half an exponential.
// A part that is exactly 0 stays so.
Tensor TimesHyperbolic(const Tensor& factor, std::string_view function, const Tensor& x) {
  constexpr double kFar = 20;
  const Tensor near = Emit(function, {x});
  const Tensor root = Exp(Abs(x) / 2);
  const Tensor far = factor * root * (Where(near < 0, -root, root) / 2);
  return Where(Eq(factor, 0), factor, Where(Abs(x) > kFar, far, factor * near));
}

Tensor ComplexSinh(const Tensor& x, const Tensor& y) {
  return MakeComplex(TimesHyperbolic(Cos(y), "Sinh", x), TimesHyperbolic(Sin(y), "Cosh", x));
}

Tensor ComplexCosh(const Tensor& x, const Tensor& y) {
  return MakeComplex(TimesHyperbolic(Cos(y), "Cosh", x), TimesHyperbolic(Sin(y), "Sinh", x));
}

// The quotient of those two, with both divided by cosh(x) so that neither overflows.
Tensor ComplexTanh(const Tensor& x, const Tensor& y) {
  return Over(MakeComplex(Tanh(x) * Cos(y), Sin(y)), MakeComplex(Cos(y), Tanh(x) * Sin(y)));
}

Tensor OverI(const Tensor& z) { return MakeComplex(ImagPart(z), -RealPart(z)); }
Tensor ComplexSin(const Tensor& x, const Tensor& y) { return OverI(ComplexSinh(-y, x)); }
Tensor ComplexCos(const Tensor& x, const Tensor& y) { return ComplexCosh(-y, x); }
Tensor ComplexTan(const Tensor& x, const Tensor& y) { return OverI(ComplexTanh(-y, x)); }

Tensor ToRadians(const Tensor& degrees) { return degrees * (pi / 180); }
Tensor ToDegrees(const Tensor& radians) { return radians * (180 / pi); }

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, std::string_view op, const BinaryFunction& of_parts) {
    const auto either = [=](const Tensor& z) {
      return IsComplex(z.dtype()) ? of_parts(RealPart(z), ImagPart(z)) : Emit(op, {z});
    };
    AddFloating(registry, keys, Elementwise(UnaryFunction(either))).TakingComplex();
  };
  add({"aten::sin", "prims::sin"}, "Sin", ComplexSin);
  add({"aten::cos", "prims::cos"}, "Cos", ComplexCos);
  add({"aten::tan", "prims::tan"}, "Tan", ComplexTan);
  AddFloating(registry, {"aten::asin", "aten::arcsin", "prims::asin"}, Native("Asin"));
  AddFloating(registry, {"aten::acos", "aten::arccos", "prims::acos"}, Native("Acos"));
  AddFloating(registry, {"aten::atan", "aten::arctan", "prims::atan"}, Native("Atan"));
  AddFloating(registry, {"aten::atan2", "aten::arctan2", "prims::atan2"}, Formula(Atan2));

  add({"aten::sinh", "prims::sinh"}, "Sinh", ComplexSinh);
  add({"aten::cosh", "prims::cosh"}, "Cosh", ComplexCosh);
  add({"aten::tanh", "prims::tanh"}, "Tanh", ComplexTanh);
  AddFloating(registry, {"aten::asinh", "aten::arcsinh", "prims::asinh"}, Native("Asinh"));
  AddFloating(registry, {"aten::acosh", "aten::arccosh", "prims::acosh"}, Native("Acosh"));
  AddFloating(registry, {"aten::atanh", "aten::arctanh", "prims::atanh"}, Native("Atanh"));

  AddFloating(registry, {"aten::sinc", "aten::special_sinc"}, Formula(Sinc));
  AddFloating(registry, {"aten::special_spherical_bessel_j0", "prims::spherical_bessel_j0"},
              Formula(SphericalBesselJ0));
  AddFloating(registry, {"aten::deg2rad"}, Formula(ToRadians));
  AddFloating(registry, {"aten::rad2deg"}, Formula(ToDegrees));
}

}  // namespace tsonnx::symbolics::trigonometry
