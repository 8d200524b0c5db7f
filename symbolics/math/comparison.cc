// Comparisons, tests of single elements, and choosing between elements.

#include <cmath>
#include <optional>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/torch_version.h"

namespace tsonnx::symbolics::comparison {
namespace {

Tensor Equals(const Tensor& a, const Tensor& b) {
  return IsComplex(a.dtype()) ? All(Eq(a.stored(), b.stored()), {-1}) : Eq(a, b);
}

Tensor Differs(const Tensor& a, const Tensor& b) { return !Equals(a, b); }

// ONNX has no order on bool.
Tensor Ordered(const Tensor& x) { return x.dtype() == kBool ? Cast(x, kInt32) : x; }

Symbolic Compare(std::string_view op) {
  return Elementwise([op](const Tensor& a, const Tensor& b) { return Binary(op, Ordered(a), Ordered(b)); });
}

Tensor Everywhere(const Tensor& condition) { return All(condition, AxisRange(0, condition.rank())); }

Value SameTensor(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor other = call.tensor("other");
  if (self.rank() != other.rank()) return false;
  const Tensor no = Scalar(false).ToTensor(call, kBool);
  Tensor same_shape = !no;
  for (int64_t axis = 0; axis < self.rank(); ++axis) {
    if (Provably(NotEqual(self.size(axis), other.size(axis)))) return false;
    same_shape = same_shape & Eq(IntTensor(call, self.size(axis)), other.size(axis));
  }
  const auto same_elements = [&] { return Tensors{Everywhere(Equals(self, other))}; };
  return Scalar::Of(If(same_shape, same_elements, [&] { return Tensors{no}; }).front());
}

// A test that a complex number passes if either part does.
UnaryFunction InEitherPart(Tensor (*test)(const Tensor&)) {
  return [test](const Tensor& x) { return IsComplex(x.dtype()) ? Any(test(x.stored()), {-1}) : test(x); };
}

Tensor IsFiniteNumber(const Tensor& x) { return IsComplex(x.dtype()) ? All(IsFinite(x.stored()), {-1}) : IsFinite(x); }

Tensor IsReal(const Tensor& x) { return IsComplex(x.dtype()) ? Eq(ImagPart(x), 0) : FullLike(NonZero(x), true); }

UnaryFunction IsInfinity(double infinity) {
  return [infinity](const Tensor& x) { return IsFloating(x.dtype()) ? Eq(x, infinity) : IsInf(x); };
}

Tensor IsClose(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor other = call.tensor("other");
  RaiseUnless(self.dtype() == other.dtype(), self.dtype(), " did not match ", other.dtype());
  Tensor same = Eq(self, other);
  if (call.flag("equal_nan")) same = same | (IsNaN(self) & IsNaN(other));
  const DType dtype = IsFloating(self.dtype()) ? self.dtype() : DefaultDType(call);
  const Tensor reference = Cast(other, dtype);
  const Tensor error = Abs(Cast(self, dtype) - reference);
  const Tensor allowed = Abs(reference * call.scalar("rtol")) + call.scalar("atol");
  return same | (IsFinite(error) & (error <= allowed));
}

Value AllClose(Call& call) { return Scalar::Of(Everywhere(IsClose(call))); }

Value IsIn(Call& call) {
  call.ignore({"assume_unique"});
  const Tensor found = Any(Eq(Unsqueeze(TensorAt(call, 0), -1), Flatten(TensorAt(call, 1))), {-1});
  return call.flag("invert") ? !found : found;
}

Value WhereSelf(Call& call) {
  const Tensor condition = TensorAt(call, 0);
  RaiseUnless(condition.dtype() == kBool || condition.dtype() == kUInt8,
              "where expects a bool condition, but got dtype ", condition.dtype());
  return Where(NonZero(condition), TensorAt(call, 1), TensorAt(call, 2));
}

Value MaskedFill(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor mask = call.tensor("mask");
  RaiseUnless(mask.dtype() == kBool, "masked_fill only supports boolean masks, but got dtype ", mask.dtype());
  const Tensor* value = call.value("value").get_if<Tensor>();
  if (value == nullptr) return Where(mask, call.scalar("value").ToTensor(call, self.dtype()), self);
  RaiseUnless(value->rank() == 0, "masked_fill only supports a 0-dimensional value tensor");
  return Where(mask, Cast(*value, self.dtype()), self);
}

Tensor Larger(const Tensor& a, const Tensor& b) { return a.dtype() == kBool ? a | b : Maximum(a, b); }
Tensor Smaller(const Tensor& a, const Tensor& b) { return a.dtype() == kBool ? a & b : Minimum(a, b); }

// fmax and fmin: a NaN gives way to a number.
BinaryFunction SkippingNaN(Tensor (*choose)(const Tensor&, const Tensor&)) {
  return [choose](const Tensor& a, const Tensor& b) {
    return IsFloating(a.dtype()) ? Where(IsNaN(a), b, Where(IsNaN(b), a, choose(a, b))) : choose(a, b);
  };
}

Value Clamp(Call& call) {
  Tensor x = call.tensor("self");
  const auto bound_named = [&](std::string_view name) -> std::optional<Tensor> {
    const bool is_number = call.has(name) && call.schema().overload.empty() && ir::IsInteger(x.dtype());
    return is_number ? ScalarLike(x, ClampBound(call.scalar(name), x.dtype())) : call.optional_tensor(name);
  };
  const std::optional<Tensor> low = bound_named("min");
  const std::optional<Tensor> high = bound_named("max");
  RaiseUnless(low || high, "at least one of 'min' or 'max' must not be None");
  // Clip ignores a bound that is NaN, and takes a missing one to be finite. Sizes stay symbolic through Min and Max.
  const auto suits_clip = [](const std::optional<Tensor>& bound) {
    return bound && bound->constant() != nullptr && bound->rank() == 0 && !std::isnan(bound->constant()->DoubleAt(0));
  };
  if (!x.value()->contents && suits_clip(low) && suits_clip(high)) return Emit("Clip", {x, low, high});
  if (low) x = Larger(x, *low);
  return high ? Smaller(x, *high) : x;
}

}  // namespace

void Register(Registry& registry) {
  AddOperator(registry, {"aten::eq.Tensor", "aten::eq.Scalar", "prims::eq"}, Elementwise(Equals)).TakingComplex();
  AddOperator(registry,
              {"aten::ne.Tensor", "aten::ne.Scalar", "aten::not_equal.Tensor", "aten::not_equal.Scalar", "prims::ne"},
              Elementwise(Differs))
      .TakingComplex();
  AddOperator(registry, {"aten::lt.Tensor", "aten::lt.Scalar", "aten::less.Tensor", "aten::less.Scalar", "prims::lt"},
              Compare("Less"));
  AddOperator(registry,
              {"aten::le.Tensor", "aten::le.Scalar", "aten::less_equal.Tensor", "aten::less_equal.Scalar", "prims::le"},
              Compare("LessOrEqual"));
  AddOperator(registry,
              {"aten::gt.Tensor", "aten::gt.Scalar", "aten::greater.Tensor", "aten::greater.Scalar", "prims::gt"},
              Compare("Greater"));
  AddOperator(
      registry,
      {"aten::ge.Tensor", "aten::ge.Scalar", "aten::greater_equal.Tensor", "aten::greater_equal.Scalar", "prims::ge"},
      Compare("GreaterOrEqual"));
  registry.Add("aten::equal", SameTensor).Promoting(Promote::kCommon).TakingComplex();
  registry.Add("aten::isclose", IsClose);
  registry.Add("aten::allclose", AllClose);
  registry.Add({"aten::isin.Tensor_Tensor", "aten::isin.Tensor_Scalar", "aten::isin.Scalar_Tensor"}, IsIn)
      .Promoting(Promote::kCommon, {"elements", "element", "test_elements", "test_element"});

  registry.Add("aten::isnan", Elementwise(InEitherPart(IsNaN))).TakingComplex();
  registry.Add("aten::isinf", Elementwise(InEitherPart(IsInf))).TakingComplex();
  registry.Add({"aten::isfinite", "prims::isfinite"}, Elementwise(IsFiniteNumber)).TakingComplex();
  registry.Add("aten::isreal", Elementwise(IsReal)).TakingComplex();
  registry.Add("aten::isposinf", Elementwise(IsInfinity(kInfinity)));
  registry.Add("aten::isneginf", Elementwise(IsInfinity(-kInfinity)));

  registry
      .Add({"aten::where.self", "aten::where.ScalarSelf", "aten::where.ScalarOther", "aten::where.Scalar",
            "prims::where"},
           WhereSelf)
      .Promoting(Promote::kCommon, {"self", "other", "a", "b"})
      .TakingComplex();
  registry.Add({"aten::masked_fill.Scalar", "aten::masked_fill.Tensor"}, MaskedFill).TakingComplex();

  registry.Add({"aten::maximum", "aten::max.other", "prims::maximum"}, Elementwise(Larger)).Promoting(Promote::kCommon);
  registry.Add({"aten::minimum", "aten::min.other", "prims::minimum"}, Elementwise(Smaller))
      .Promoting(Promote::kCommon);
  registry.Add({"aten::fmax", "prims::fmax"}, Elementwise(SkippingNaN(Larger))).Promoting(Promote::kCommon);
  registry.Add({"aten::fmin", "prims::fmin"}, Elementwise(SkippingNaN(Smaller))).Promoting(Promote::kCommon);
  registry
      .Add({"aten::clamp", "aten::clamp.Tensor", "aten::clip", "aten::clip.Tensor", "aten::clamp_min",
            "aten::clamp_min.Tensor", "aten::clamp_max", "aten::clamp_max.Tensor"},
           Clamp)
      .Promoting(Promote::kCommon, {"self", "min", "max"});
}

}  // namespace tsonnx::symbolics::comparison
