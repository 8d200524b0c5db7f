// Sums, products and quotients.

#include <algorithm>
#include <cmath>
#include <utility>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::arithmetic {
namespace {

Tensor Negate(const Tensor& x) {
  RaiseUnless(x.dtype() != kBool, "negation of a bool tensor is not supported; use ~ or logical_not");
  if (IsComplex(x.dtype())) return Tensor::Complex(-x.stored());
  return IsUnsigned(x.dtype()) ? 0 - x : -x;
}

Tensor Scaled(const Tensor& x, const Scalar& factor) {
  return factor.Is(1) ? x : Times(x, factor.ToTensor(x.context(), x.dtype()));
}

Tensor TimesAlpha(Call& call, std::string_view name) {
  const Tensor x = call.tensor(name);
  const Scalar alpha = call.scalar("alpha", 1);
  RaiseUnless(!alpha.is_float() || IsFloating(StoredAs(x.dtype())), "alpha must not be a float for integer tensors");
  return Scaled(x, alpha);
}

Tensor Add(Call& call) { return Plus(call.tensor("self"), TimesAlpha(call, "other")); }
Value Sub(Call& call) { return Minus(call.tensor("self"), TimesAlpha(call, "other")); }
Value ReverseSub(Call& call) { return Minus(call.tensor("other"), TimesAlpha(call, "self")); }
Value AddRelu(Call& call) { return Relu(Add(call)); }

// Whether a half holds the number exactly.
bool FitsHalf(const Scalar& number, DType half) {
  const std::optional<double> known = number.known();
  return known && ir::TensorData::FromDoubles(half, {}, {&*known, 1}).DoubleAt(0) == *known;
}

// PyTorch scales a half by a number, or by a 0-d tensor, as a float32.
Tensor Scale(Call& call, const BinaryFunction& function) {
  const Tensor self = call.tensor("self");
  const Value& other = call.value("other");
  const bool is_number = other.is<Scalar>() || (other.is<Tensor>() && other.as<Tensor>().dtype() != self.dtype());
  if (!ir::IsHalf(self.dtype()) || !is_number || FitsHalf(call.scalar("other"), self.dtype())) {
    return function(self, call.tensor("other"));
  }
  return Cast(function(Widened(self), call.scalar("other").ToTensor(call, kFloat32)), self.dtype());
}

Value Mul(Call& call) { return Scale(call, Times); }
Value TrueDivide(Call& call) { return Scale(call, Over); }

Tensor Invert(const Tensor& x) { return IsComplex(x.dtype()) ? Over(NumberLike(x, 1), x) : Reciprocal(x); }

Tensor Square(const Tensor& x) {
  const Tensor base = x.dtype() == kBool ? Cast(x, kInt64) : x;
  return Times(base, base);
}

Symbolic AddScaled(BinaryFunction combine) {
  return [combine = std::move(combine)](Call& call) {
    const Tensor self = call.tensor("self");
    const Tensor scaled = Scaled(Widened(call.tensor("tensor1")), call.scalar("value"));
    return Cast(Plus(Widened(self), combine(scaled, Widened(call.tensor("tensor2")))), self.dtype());
  };
}

Value Interpolate(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor weight = Cast(call.tensor("weight"), ComputeType(self.dtype()));
  return Cast(Lerp(Widened(self), Widened(call.tensor("end")), weight), self.dtype());
}

bool IsNonNegativeSize(const Tensor& x) {
  const auto& contents = x.value()->contents;
  return contents && std::ranges::all_of(*contents, [](const Dim& n) { return Provably(GreaterOrEqual(n, 0)); });
}

// PyTorch rounds a quotient of halves before it truncates, unless the divisor is a lone number. ONNX Runtime only
// rounds where a Cast asks for it.
Tensor TruncatedQuotientOfHalves(const Tensor& a, const Tensor& b) {
  const Tensor quotient = Widened(a) / Widened(b);
  const Tensor is_lone = Eq(Emit("Size", {b}), 1);
  return Cast(Trunc(Where(is_lone, quotient, Widened(Cast(quotient, a.dtype())))), a.dtype());
}

Tensor TruncatedQuotient(const Tensor& a, const Tensor& b) {
  if (ir::IsHalf(a.dtype())) return TruncatedQuotientOfHalves(a, b);
  if (IsFloating(a.dtype())) return Trunc(a / b);
  return IsNonNegativeSize(a) && IsNonNegativeSize(b) ? FloorDivide(a, b) : a / b;
}

// ONNX Runtime takes Mod with fmod=1 through float64, which cannot hold every int64.
Tensor TruncatedRemainder(const Tensor& a, const Tensor& b) {
  return IsFloating(a.dtype()) ? Emit("Mod", {a, b}, {{"fmod", 1}}) : a - TruncatedQuotient(a, b) * b;
}

// Whether truncation rounded the quotient up, given the remainder that it left.
Tensor RoundedUp(const Tensor& remainder, const Tensor& divisor) { return remainder * Emit("Sign", {divisor}) < 0; }

Tensor FlooredRemainder(const Tensor& a, const Tensor& b) {
  if (!IsFloating(a.dtype())) return Remainder(a, b);
  const Tensor remainder = TruncatedRemainder(a, b);
  return Where(RoundedUp(remainder, b), remainder + b, remainder);
}

// As in Python, 1 // 0.1 is 9 although 1 / 0.1 rounds to 10: the exact remainder decides.
Tensor FlooredQuotient(const Tensor& a, const Tensor& b) {
  if (!IsFloating(a.dtype())) return FloorDivide(a, b);
  const Tensor remainder = TruncatedRemainder(a, b);
  const Tensor nearly_whole = (a - remainder) / b - Cast(RoundedUp(remainder, b), a.dtype());
  const Tensor below = Floor(nearly_whole);
  return Where(Eq(b, 0), a / b, below + Cast(nearly_whole - below > 0.5, a.dtype()));
}

// A number that divides halves is not rounded to a half first.
Value WholeQuotient(Call& call, const BinaryFunction& function) {
  const Tensor self = call.tensor("self");
  const Scalar* number = call.value("other").get_if<Scalar>();
  if (number == nullptr || !ir::IsHalf(self.dtype())) return function(self, call.tensor("other"));
  return Cast(function(Widened(self), number->ToTensor(call, kFloat32)), self.dtype());
}

Value DivideAndFloor(Call& call) {
  return WholeQuotient(
      call, [](const Tensor& a, const Tensor& b) { return Cast(FlooredQuotient(Widened(a), Widened(b)), a.dtype()); });
}

Value DivideWithMode(Call& call) {
  const Tensor self = call.tensor("self");
  if (!call.has("rounding_mode")) {
    call.ignore({"rounding_mode"});
    if (IsFloating(StoredAs(self.dtype()))) return TrueDivide(call);
    return Cast(self, DefaultDType(call)) / Cast(call.tensor("other"), DefaultDType(call));
  }
  const std::string& mode = call.string("rounding_mode");
  RaiseUnless(mode == "trunc" || mode == "floor", "rounding_mode must be None, 'trunc' or 'floor', not '", mode, "'");
  RaiseUnless(!IsComplex(self.dtype()), "a complex quotient cannot be rounded");
  return mode == "trunc" ? WholeQuotient(call, TruncatedQuotient) : DivideAndFloor(call);
}

// The primitive keeps the dtype of its operands.
Tensor PrimitiveQuotient(const Tensor& a, const Tensor& b) {
  return IsInteger(a.dtype()) ? TruncatedQuotient(a, b) : Over(a, b);
}

Tensor GreatestCommonDivisor(const Tensor& a, const Tensor& b) {
  RaiseUnless(IsInteger(a.dtype()), "gcd and lcm take integers, not ", a.dtype());
  const Dims shape = ir::BroadcastShapes(a.shape(), b.shape());
  const auto unfinished = [](const Tensors& pair) { return Any(pair[1], AxisRange(0, pair[1].rank())); };
  const auto euclid = [](const Tensors& pair) {
    const Tensor done = Eq(pair[1], 0);
    return Tensors{Where(done, pair[0], pair[1]), Remainder(pair[0], Where(done, 1, pair[1]))};
  };
  return While({Expand(Magnitude(a), shape), Expand(Magnitude(b), shape)}, unfinished, euclid).front();
}

Tensor LeastCommonMultiple(const Tensor& a, const Tensor& b) {
  const Tensor divisor = GreatestCommonDivisor(a, b);
  return Magnitude(a / Where(Eq(divisor, 0), 1, divisor) * b);
}

}  // namespace

void Register(Registry& registry) {
  AddOperator(registry, {"aten::add.Tensor", "aten::add.Scalar", "prims::add"}, Add).TakingComplex();
  AddOperator(registry,
              {"aten::sub.Tensor", "aten::sub.Scalar", "aten::subtract.Tensor", "aten::subtract.Scalar", "prims::sub"},
              Sub)
      .TakingComplex();
  AddOperator(registry, {"aten::rsub.Tensor", "aten::rsub.Scalar"}, ReverseSub).TakingComplex();
  AddOperator(registry, {"aten::neg", "aten::negative", "prims::neg"}, Elementwise(Negate)).TakingComplex();
  AddOperator(registry,
              {"aten::mul.Tensor", "aten::mul.Scalar", "aten::multiply.Tensor", "aten::multiply.Scalar", "prims::mul"},
              Mul)
      .TakingComplex();
  AddOperator(registry,
              {"aten::div.Tensor", "aten::div.Scalar", "aten::divide.Tensor", "aten::divide.Scalar",
               "aten::true_divide.Tensor", "aten::true_divide.Scalar"},
              TrueDivide, Promote::kToFloat)
      .TakingComplex();
  AddOperator(
      registry,
      {"aten::div.Tensor_mode", "aten::div.Scalar_mode", "aten::divide.Tensor_mode", "aten::divide.Scalar_mode"},
      DivideWithMode)
      .TakingComplex();
  // A trace records `number / tensor` as a reciprocal and a product.
  AddOperator(registry, {"aten::reciprocal", "prims::reciprocal"}, Elementwise(Invert), Promote::kToFloat)
      .TakingComplex();
  AddOperator(registry, {"aten::floor_divide", "aten::floor_divide.Scalar"}, DivideAndFloor);
  AddOperator(registry,
              {"aten::remainder.Tensor", "aten::remainder.Scalar", "aten::remainder.Scalar_Tensor", "prims::remainder"},
              Formula(FlooredRemainder));

  registry.Add({"aten::fmod.Tensor", "aten::fmod.Scalar", "prims::fmod"}, Elementwise(TruncatedRemainder))
      .Promoting(Promote::kCommon);
  registry.Add("prims::div", Elementwise(PrimitiveQuotient)).Promoting(Promote::kCommon).TakingComplex();
  registry.Add("aten::positive", [](Call& call) { return call.tensor("self"); }).TakingComplex();
  registry.Add("aten::square", Elementwise(Square)).TakingComplex();
  registry.Add({"aten::_add_relu.Tensor", "aten::_add_relu.Scalar"}, AddRelu).Promoting(Promote::kCommon);
  const std::vector<std::string> three = {"self", "tensor1", "tensor2"};
  registry.Add("aten::addcmul", AddScaled(Times)).Promoting(Promote::kCommon, three).TakingComplex();
  registry.Add("aten::addcdiv", AddScaled(Over)).Promoting(Promote::kToFloat, three).TakingComplex();
  registry.Add({"aten::lerp.Scalar", "aten::lerp.Tensor"}, Interpolate).Promoting(Promote::kCommon, {"self", "end"});
  registry.Add({"aten::gcd", "prims::gcd"}, Elementwise(GreatestCommonDivisor)).Promoting(Promote::kCommon);
  registry.Add("aten::lcm", Elementwise(LeastCommonMultiple)).Promoting(Promote::kCommon);
}

}  // namespace tsonnx::symbolics::arithmetic
