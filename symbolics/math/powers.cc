// Powers, roots, exponentials and logarithms.

#include <cmath>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::powers {
namespace {

Tensor Root(const Tensor& x) { return IsComplex(x.dtype()) ? ComplexSqrt(x) : Sqrt(x); }
Tensor Exponential(const Tensor& x) { return IsComplex(x.dtype()) ? ComplexExp(x) : Exp(x); }
Tensor Logarithm(const Tensor& x) { return IsComplex(x.dtype()) ? ComplexLog(x) : Log(x); }
Tensor InverseRoot(const Tensor& x) { return Reciprocal(Sqrt(x)); }
Tensor CubeRoot(const Tensor& x) { return CopySign(Pow(Abs(x), 1.0 / 3), x); }
Tensor Exp2(const Tensor& x) { return Pow(2, x); }

Tensor RepeatedProduct(const Tensor& base, int64_t count) {
  if (count == 0) return FullLike(base, 1);
  if (count == 1) return base;
  const Tensor even = RepeatedProduct(base * base, count / 2);
  return count % 2 == 0 ? even : even * base;
}

// By squaring, because runtimes take Pow through float64, which cannot hold every int64.
Tensor IntegerPower(const Tensor& base, const Tensor& exponent) {
  const Dims shape = ir::BroadcastShapes(base.shape(), exponent.shape());
  // To a negative power, 1 and -1 follow its parity and all else truncates to zero.
  const Tensor negative = exponent < 0;
  const Tensor start = Cast((!negative) | Eq(Magnitude(base), 1), base.dtype());
  const auto unfinished = [](const Tensors& state) { return Any(state[2], AxisRange(0, state[2].rank())); };
  const auto square = [](const Tensors& state) {
    const Tensor odd = NonZero(Remainder(state[2], 2));
    return Tensors{Where(odd, state[0] * state[1], state[0]), state[1] * state[1], state[2] / 2};
  };
  return While({Expand(start, shape), base, Where(negative, Remainder(exponent, 2), exponent)}, unfinished, square)
      .front();
}

Tensor Power(const Tensor& base, const Tensor& exponent) {
  if (IsComplex(base.dtype())) return ComplexPow(base, exponent);
  if (base.dtype() == kBool) return base | !exponent;
  return IsInteger(base.dtype()) ? IntegerPower(base, exponent) : Pow(base, exponent);
}

// Where PyTorch has a special case for a number as the exponent, so have we: they differ from pow at infinities.
Tensor PowerOfNumber(const Tensor& base, const Scalar& exponent) {
  if (exponent.Is(1)) return base;
  if (exponent.Is(0.5)) return Root(base);
  if (IsFloating(base.dtype())) {
    if (exponent.Is(-0.5)) return InverseRoot(base);
    if (exponent.Is(-1)) return Reciprocal(base);
  } else if (IsComplex(base.dtype())) {
    if (exponent.Is(2)) return Times(base, base);
  } else if (IsInteger(base.dtype()) && exponent.known()) {
    const int64_t count = exponent.ToDim().constant_term();
    RaiseUnless(count >= 0, "integers to negative integer powers are not allowed");
    return RepeatedProduct(base, count);
  }
  return Power(base, exponent.ToTensor(base.context(), base.dtype()));
}

Tensor ToThePower(Call& call, const Tensor& base) {
  const std::string& name = call.schema().arguments[1].name;
  if (const Scalar* number = call.value(name).get_if<Scalar>()) return PowerOfNumber(base, *number);
  return Power(base, Cast(call.tensor(name), base.dtype()));
}

Value PowerInCommonType(Call& call) { return ToThePower(call, call.tensor("self")); }

Value PowerInFloat64(Call& call) {
  const bool complex = IsComplex(ResultType(call, call.arguments()));
  return ToThePower(call, Cast(call.tensor("self"), complex ? kComplex128 : kFloat64));
}

// Exact at whole powers of the base, so that floor(log2(8)) is 3.
UnaryFunction LogToBase(double base) {
  return [base](const Tensor& x) {
    const Tensor quotient = Log(x) / std::log(base);
    const Tensor whole = Round(quotient);
    return Where(Eq(Pow(base, whole), x), whole, quotient);
  };
}

Tensor LogAddExp2(const Tensor& a, const Tensor& b) {
  return LogAddExp(a * std::numbers::ln2, b * std::numbers::ln2) * std::numbers::log2e;
}

Tensor XLog1pY(const Tensor& x, const Tensor& y) { return Where(Eq(x, 0) & !IsNaN(y), 0, x * Log1p(y)); }

Tensor Entropy(const Tensor& x) { return Where(x < 0, -kInfinity, -XLogY(x, x)); }

}  // namespace

void Register(Registry& registry) {
  registry
      .Add({"aten::pow.Tensor_Tensor", "aten::pow.Tensor_Scalar", "aten::pow.Scalar", "prims::pow"}, PowerInCommonType)
      .Promoting(Promote::kCommon, {"self", "exponent", "other"})
      .TakingComplex();
  registry
      .Add({"aten::float_power.Tensor_Tensor", "aten::float_power.Tensor_Scalar", "aten::float_power.Scalar"},
           PowerInFloat64)
      .TakingComplex();
  AddFloating(registry, {"aten::sqrt", "prims::sqrt"}, Elementwise(Root)).TakingComplex();
  AddFloating(registry, {"aten::rsqrt", "prims::rsqrt"}, Elementwise(InverseRoot));
  AddFloating(registry, {"prims::cbrt"}, Formula(CubeRoot));
  AddFloating(registry, {"aten::hypot", "prims::hypot"}, Formula(Hypot));

  AddFloating(registry, {"aten::exp", "prims::exp"}, Elementwise(Exponential)).TakingComplex();
  AddFloating(registry, {"aten::exp2", "aten::special_exp2", "prims::exp2"}, Elementwise(Exp2));
  AddFloating(registry, {"aten::expm1", "aten::special_expm1", "prims::expm1"}, Formula(Expm1));

  AddFloating(registry, {"aten::log", "prims::log"}, Elementwise(Logarithm)).TakingComplex();
  AddFloating(registry, {"aten::log2", "prims::log2"}, Formula(LogToBase(2)));
  AddFloating(registry, {"aten::log10", "prims::log10"}, Formula(LogToBase(10)));
  AddFloating(registry, {"aten::log1p", "aten::special_log1p", "prims::log1p"}, Formula(Log1p));
  AddFloating(registry, {"aten::logaddexp"}, Formula(LogAddExp));
  AddFloating(registry, {"aten::logaddexp2"}, Formula(LogAddExp2));
  AddFloating(registry,
              {"aten::xlogy.Tensor", "aten::xlogy.Scalar_Self", "aten::xlogy.Scalar_Other", "aten::special_xlogy",
               "aten::special_xlogy.self_scalar", "aten::special_xlogy.other_scalar"},
              Formula(XLogY));
  AddFloating(registry,
              {"aten::special_xlog1py", "aten::special_xlog1py.self_scalar", "aten::special_xlog1py.other_scalar"},
              Formula(XLog1pY));
  AddFloating(registry, {"aten::special_entr"}, Formula(Entropy));
}

}  // namespace tsonnx::symbolics::powers
