// Arithmetic on Python's numbers, and conversions between them. Where TorchScript departs from Python, so do these.

#include <cmath>
#include <complex>
#include <functional>

#include "absl/strings/numbers.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"

namespace tsonnx::symbolics::number_operators {
namespace {

using namespace python;
using NumberOperator = Scalar (*)(Context&, const Scalar&, const Scalar&);

constexpr int64_t kLargestShift = 62;

Symbolic OnTwoNumbers(NumberOperator operation) {
  return [=](Call& call) -> Value {
    const Scalar a = NumberAt(call, 0);
    return operation(call, a, NumberAt(call, 1));
  };
}

Scalar Negated(Context& context, const Scalar& a) { return Times(context, a, -1); }

Scalar FloatFloor(const Scalar& a) {
  const std::optional<double> value = a.known();
  return value ? Scalar(std::floor(*value)) : Scalar::Of(Floor(*a.run_time()));
}

// C's remainder, which has the sign of `a`.
Scalar FloatMod(Context& context, const Scalar& a, const Scalar& b) {
  if (const auto x = a.known(), y = b.known(); x && y) return std::fmod(*x, *y);
  return Scalar::Of(Emit("Mod", {RealTensor(context, a), RealTensor(context, b)}, {{"fmod", 1}}));
}

Scalar Divisor(Scalar b) {
  RaiseUnless(!b.Is(0), "division by zero");
  return b;
}

Scalar FloorQuotient(Context& context, const Scalar& a, const Scalar& b) {
  if (IsIntegral(a) && IsIntegral(b)) return FloorDiv(a.ToDim(), Divisor(b).ToDim());
  return FloatFloor(Over(context, a, b));
}

Scalar TruncatedQuotient(Context& context, const Scalar& a, const Scalar& b) {
  const Tensor dividend = a.ToTensor(context, kInt64);
  return Scalar::Of(dividend / Divisor(b));
}

Scalar Modulo(Context& context, const Scalar& a, const Scalar& b) {
  if (IsIntegral(a) && IsIntegral(b)) return Mod(a.ToDim(), Divisor(b).ToDim());
  return FloatMod(context, Plus(context, b, FloatMod(context, a, b)), b);
}

Value DivMod(Call& call) {
  const Scalar x = call.scalar("x");
  const Scalar y = Divisor(call.scalar("y"));
  if (!x.is_float() || !y.is_float()) {
    const Scalar quotient = FloorQuotient(call, x, y);
    return Tuple{{quotient, Minus(call, x, Times(call, quotient, y))}};
  }
  const Scalar excess = FloatMod(call, x, y);
  const Scalar x_is_negative = IsLess(call, x, 0);
  const Scalar signs_differ = Not(IsEqual(call, x_is_negative, IsLess(call, y, 0)));
  const Scalar wraps = And(ToBool(call, excess), signs_differ);
  const Scalar remainder = Choose(call, wraps, Plus(call, excess, y), excess);
  return Tuple{{Over(call, Minus(call, x, remainder), y), remainder}};
}

Scalar Power(Context& context, const Scalar& a, const Scalar& b) {
  if (const auto x = a.known(), y = b.known(); x && y) {
    RaiseUnless(*x != 0 || !(*y < 0), "0.0 cannot be raised to a negative power");
    return std::pow(*x, *y);
  }
  if (const auto x = a.known_complex(), y = b.known_complex(); x && y) return std::pow(*x, *y);
  const Tensor base = RealTensor(context, a);
  return Scalar::Of(Pow(base, RealTensor(context, b)));
}

Value Absolute(Call& call) {
  const Scalar a = NumberAt(call, 0);
  if (IsIntegral(a)) return Max(a.ToDim(), -a.ToDim());
  if (const auto value = a.known_complex()) return std::abs(*value);
  return Scalar::Of(Abs(RealTensor(call, a)));
}

template <typename Operation>
Symbolic Bitwise(std::string_view op, Operation operation, NumberOperator on_bools) {
  return [=](Call& call) -> Value {
    const Scalar a = call.scalar("a");
    const Scalar b = call.scalar("b");
    if (a.is_bool()) return on_bools(call, a, b);
    if (const auto x = a.ToDim().known(), y = b.ToDim().known(); x && y) return operation(*x, *y);
    return Scalar::Of(Emit(op, {a.ToTensor(call, kInt64), b.ToTensor(call, kInt64)}));
  };
}

Dim PowerOfTwo(Context& context, const Dim& exponent) {
  if (const auto known = exponent.known()) {
    Require(*known >= 0 && *known <= kLargestShift, "a shift by ", *known, " bits is out of range");
    return int64_t{1} << *known;
  }
  Ints powers;
  for (int64_t bits = 0; bits <= kLargestShift; ++bits) powers.push_back(int64_t{1} << bits);
  const Tensor table = IntsTensor(context, powers);
  return Scalar::Of(Gather(table, 0, IntTensor(context, exponent))).ToDim();
}

Value ShiftLeft(Call& call) { return call.dim("a") * PowerOfTwo(call, call.dim("b")); }
Value ShiftRight(Call& call) { return FloorDiv(call.dim("a"), PowerOfTwo(call, call.dim("b"))); }

Value ToInt(Call& call) {
  const auto* text = call.value(0).get_if<std::string>();
  if (text == nullptr) return Truncated(NumberAt(call, 0));
  int64_t value = 0;
  RaiseUnless(absl::SimpleAtoi(*text, &value), "invalid literal for int(): '", *text, "'");
  return value;
}

Value ToReal(Call& call) {
  const auto* text = call.value(0).get_if<std::string>();
  if (text == nullptr) return ToFloat(call, NumberAt(call, 0));
  double value = 0;
  RaiseUnless(absl::SimpleAtod(*text, &value), "could not convert string to float: '", *text, "'");
  return value;
}

Value ToComplex(Call& call) {
  const Scalar real = NumberAt(call, 0);
  if (real.is_complex()) return real;
  const Scalar imag = call.size() > 1 ? NumberAt(call, 1) : 0;
  if (const auto x = real.known(), y = imag.known(); x && y) return Scalar(std::complex(*x, *y));
  const Tensor real_part = RealTensor(call, real);
  return Scalar::Of(MakeComplex(real_part, RealTensor(call, imag)));
}

Value Truthiness(Call& call) { return ToBool(call, NumberAt(call, 0)); }

void RegisterBitOperators(Registry& registry) {
  registry.Add("aten::__not__", [](Call& call) -> Value { return Not(call.scalar("self")); });
  registry.AddForNonTensors(
      "aten::__and__",
      Bitwise("BitwiseAnd", std::bit_and(), [](Context&, const Scalar& a, const Scalar& b) { return And(a, b); }));
  registry.AddForNonTensors(
      "aten::__or__",
      Bitwise("BitwiseOr", std::bit_or(), [](Context&, const Scalar& a, const Scalar& b) { return Or(a, b); }));
  registry.AddForNonTensors(
      "aten::__xor__", Bitwise("BitwiseXor", std::bit_xor(), [](Context& context, const Scalar& a, const Scalar& b) {
        return Not(IsEqual(context, a, b));
      }));
  registry.Add("aten::__lshift__.int", ShiftLeft);
  registry.Add("aten::__rshift__.int", ShiftRight);
}

void RegisterConversions(Registry& registry) {
  registry.Add({"aten::Int.Tensor", "aten::Int.Scalar", "aten::Int.bool", "aten::Int.float", "aten::Int.str",
                "aten::IntImplicit"},
               ToInt);
  registry.Add({"aten::Float.Tensor", "aten::Float.Scalar", "aten::Float.bool", "aten::Float.int", "aten::Float.str",
                "aten::FloatImplicit"},
               ToReal);
  registry.Add({"aten::Bool.Tensor", "aten::Bool.int", "aten::Bool.float", "aten::is_nonzero"}, Truthiness)
      .TakingComplex();
  registry.AddForNonTensors("aten::Complex", ToComplex).TakingComplex();
  registry
      .Add({"aten::item", "aten::_local_scalar_dense", "aten::ScalarImplicit"},
           [](Call& call) -> Value { return NumberAt(call, 0); })
      .TakingComplex();
}

}  // namespace

void Register(Registry& registry) {
  registry.AddForNonTensors("aten::add", OnTwoNumbers(Plus)).TakingComplex();
  registry.AddForNonTensors("aten::sub", OnTwoNumbers(Minus)).TakingComplex();
  registry.AddForNonTensors("aten::mul", OnTwoNumbers(Times)).TakingComplex();
  registry.AddForNonTensors("aten::div", OnTwoNumbers(Over)).TakingComplex();
  registry.AddForNonTensors("aten::floordiv", OnTwoNumbers(FloorQuotient));
  registry.AddForNonTensors("aten::remainder", OnTwoNumbers(Modulo));
  registry.AddForNonTensors("aten::fmod", OnTwoNumbers(FloatMod));
  registry.AddForNonTensors("aten::divmod", DivMod);
  registry.Add("aten::__round_to_zero_floordiv.int", OnTwoNumbers(TruncatedQuotient));
  registry
      .Add({"aten::pow.int", "aten::pow.float", "aten::pow.int_float", "aten::pow.float_int", "aten::pow.complex",
            "aten::pow.complex_float", "aten::pow.float_complex", "aten::pow.Scalar_Scalar"},
           OnTwoNumbers(Power))
      .TakingComplex();
  registry.AddForNonTensors("aten::neg", [](Call& call) -> Value { return Negated(call, NumberAt(call, 0)); })
      .TakingComplex();
  registry.AddForNonTensors("prim::abs", Absolute).TakingComplex();
  registry.AddForNonTensors("prim::min", OnTwoNumbers(Least));
  registry.AddForNonTensors("prim::max", OnTwoNumbers(Greatest));

  registry.Add("aten::__range_length",
               [](Call& call) -> Value { return RangeLength(call.dim("lo"), call.dim("hi"), call.dim("step")); });
  registry.Add("aten::__derive_index",
               [](Call& call) -> Value { return call.dim("start") + call.dim("index") * call.dim("step"); });
  RegisterBitOperators(registry);
  RegisterConversions(registry);
}

}  // namespace tsonnx::symbolics::number_operators
