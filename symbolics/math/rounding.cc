// Rounding, signs, and replacing what is not finite.

#include <cmath>
#include <cstdlib>
#include <utility>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::rounding {
namespace {

Symbolic ToWhole(UnaryFunction round) {
  return Elementwise([round = std::move(round)](const Tensor& x) { return IsFloating(x.dtype()) ? round(x) : x; });
}

Value RoundToDecimals(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t decimals = call.integer("decimals", 0);
  if (decimals == 0) return IsFloating(self.dtype()) ? Round(self) : self;
  RaiseUnless(IsFloating(self.dtype()), "rounding to decimals is not implemented for ", self.dtype());
  const double scale = std::pow(10.0, std::abs(decimals));
  const Tensor x = Widened(self);
  return Cast(decimals > 0 ? Round(x * scale) / scale : Round(x / scale) * scale, self.dtype());
}

Tensor Fraction(const Tensor& x) { return x - Trunc(x); }

Tensor Direction(const Tensor& x) {
  if (!IsComplex(x.dtype())) return Signum(x);
  const Tensor magnitude = Magnitude(x);
  return Tensor::Complex(x.stored() / Unsqueeze(Where(Eq(magnitude, 0), 1, magnitude), -1));
}

Tensor Heaviside(const Tensor& x, const Tensor& at_zero) {
  RaiseUnless(x.dtype() == at_zero.dtype(), "heaviside takes tensors of one dtype");
  return x.dtype() == kBool ? x | at_zero : Where(Eq(x, 0), at_zero, Cast(x > 0, x.dtype()));
}

Value NanToNum(Call& call) {
  const Tensor self = call.tensor("self");
  if (!IsFloating(self.dtype())) {
    call.ignore({"nan", "posinf", "neginf"});
    return self;
  }
  Tensor result = Where(IsNaN(self), call.scalar("nan", 0), self);
  result = Where(Eq(self, kInfinity), call.scalar("posinf", Highest(self.dtype())), result);
  return Where(Eq(self, -kInfinity), call.scalar("neginf", Lowest(self.dtype())), result);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::floor", "prims::floor"}, ToWhole(Floor));
  registry.Add({"aten::ceil", "prims::ceil"}, ToWhole(Ceil));
  registry.Add({"aten::trunc", "aten::fix", "prims::trunc"}, ToWhole(Trunc));
  registry.Add({"aten::round", "aten::round.decimals", "aten::special_round", "prims::round"}, RoundToDecimals);
  registry.Add("aten::frac", Elementwise(Fraction));

  registry.Add({"aten::abs", "aten::absolute", "prim::abs", "prims::abs"}, Elementwise(Magnitude)).TakingComplex();
  registry.Add({"aten::sign", "prims::sign"}, Elementwise(Signum));
  registry.Add("aten::sgn", Elementwise(Direction)).TakingComplex();
  registry.Add({"aten::signbit", "prims::signbit"}, Elementwise(SignBit));
  AddFloating(registry, {"aten::copysign.Tensor", "aten::copysign.Scalar"}, Elementwise(CopySign));
  registry.Add("aten::heaviside", Elementwise(Heaviside));

  registry.Add("aten::nan_to_num", NanToNum);
}

}  // namespace tsonnx::symbolics::rounding
