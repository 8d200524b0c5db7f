// Circular and hyperbolic functions, and their inverses.

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::trigonometry {
namespace {

using std::numbers::pi;

Tensor SineOverAngle(const Tensor& angle) { return Where(Eq(angle, 0), 1, Sin(angle) / angle); }
Tensor Sinc(const Tensor& x) { return SineOverAngle(x * pi); }
Tensor SphericalBesselJ0(const Tensor& x) { return Where(IsInf(x), 0, SineOverAngle(x)); }

Tensor ToRadians(const Tensor& degrees) { return degrees * (pi / 180); }
Tensor ToDegrees(const Tensor& radians) { return radians * (180 / pi); }

}  // namespace

void Register(Registry& registry) {
  AddFloating(registry, {"aten::sin", "prims::sin"}, Native("Sin"));
  AddFloating(registry, {"aten::cos", "prims::cos"}, Native("Cos"));
  AddFloating(registry, {"aten::tan", "prims::tan"}, Native("Tan"));
  AddFloating(registry, {"aten::asin", "aten::arcsin", "prims::asin"}, Native("Asin"));
  AddFloating(registry, {"aten::acos", "aten::arccos", "prims::acos"}, Native("Acos"));
  AddFloating(registry, {"aten::atan", "aten::arctan", "prims::atan"}, Native("Atan"));
  AddFloating(registry, {"aten::atan2", "aten::arctan2", "prims::atan2"}, Formula(Atan2));

  AddFloating(registry, {"aten::sinh", "prims::sinh"}, Native("Sinh"));
  AddFloating(registry, {"aten::cosh", "prims::cosh"}, Native("Cosh"));
  AddFloating(registry, {"aten::tanh", "prims::tanh"}, Native("Tanh"));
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
