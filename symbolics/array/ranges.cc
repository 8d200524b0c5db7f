// Tensors of evenly spaced values.

#include <cmath>

#include "symbolics/common/prelude.h"
#include "symbolics/common/torch_version.h"

namespace tsonnx::symbolics::ranges {
namespace {

// An int, a bool, or a float that is known to be a whole number.
bool IsWhole(const Scalar& number) {
  if (number.is_int() || number.is_bool()) return true;
  const std::optional<double> value = number.known();
  return value && std::abs(*value) < 0x1p53 && std::trunc(*value) == *value;
}

Tensor IntegerRange(Context& cx, const Dim& start, const Dim& end, const Dim& step) {
  RaiseUnless(step != 0, "the step must not be zero");
  const Dim count = Max(CeilDiv(end - start, step), 0);
  if (start == 0 && step == 1) return Iota(cx, count);
  return AssumeShape(Emit("Range", {IntTensor(cx, start), IntTensor(cx, end), IntTensor(cx, step)}), {count});
}

Dim ToCount(const Tensor& whole) { return Max(Scalar::Of(Cast(whole, kInt64)).ToDim(), 0); }

// PyTorch computes start + i * step in the widest type of the result's kind.
Tensor Progression(Context& cx, const Scalar& start, const Scalar& step, const Dim& count, DType dtype) {
  const DType wide = ir::IsFloating(dtype) ? kFloat64 : kInt64;
  const Tensor offsets = Cast(Iota(cx, count), wide) * step.ToTensor(cx, wide);
  return Cast(start.Is(0) ? offsets : offsets + start.ToTensor(cx, wide), dtype);
}

// (end - start) / step
Tensor StepsBetween(Context& cx, const Scalar& start, const Scalar& end, const Scalar& step) {
  RaiseUnless(!step.Is(0), "the step must not be zero");
  return (end.ToTensor(cx, kFloat64) - start.ToTensor(cx, kFloat64)) / step.ToTensor(cx, kFloat64);
}

Value Arange(Call& call) {
  const Scalar start = call.scalar("start", 0);
  const Scalar end = call.scalar("end");
  const Scalar step = call.scalar("step", 1);
  const bool any_float = start.is_float() || end.is_float() || step.is_float();
  const DType dtype = call.optional_dtype("dtype").value_or(any_float ? DefaultDType(call) : kInt64);
  // Before 2.14, an int64 range truncates its bounds before it counts; any other counts in float64.
  if ((dtype == kInt64 && !IsTorchAtLeast(2, 14)) || (IsWhole(start) && IsWhole(end) && IsWhole(step))) {
    return Cast(IntegerRange(call, start.ToDim(), end.ToDim(), step.ToDim()), dtype);
  }
  return Progression(call, start, step, ToCount(Ceil(StepsBetween(call, start, end, step))), dtype);
}

Value InclusiveRange(Call& call) {
  const DType dtype = call.optional_dtype("dtype").value_or(DefaultDType(call));
  const auto bound = [&](const Scalar& given) { return ir::IsFloating(dtype) ? given : Scalar(given.ToDim()); };
  const Scalar start = bound(call.scalar("start"));
  const Scalar step = bound(call.scalar("step", 1));
  return Progression(call, start, step, ToCount(StepsBetween(call, start, bound(call.scalar("end")), step)) + 1, dtype);
}

Value IotaWithStep(Call& call) {
  return Progression(call, call.scalar("start"), call.scalar("step"), Max(call.dim("length"), 0), call.dtype("dtype"));
}

Value RangeOfAxis(Call& call) {
  const Tensor like = call.tensor("like");
  return Iota(call, like.size(call.axis("dim", like)));
}

DType SpacedDType(Call& call) {
  const DType dtype = call.optional_dtype("dtype").value_or(DefaultDType(call));
  Require(!ir::IsComplex(dtype) && !call.scalar("start").is_complex() && !call.scalar("end").is_complex(),
          "complex bounds are not supported");
  return dtype;
}

// In float64. Each half is counted from its own end, so that both ends are exact.
Tensor EvenlySpaced(Call& call, DType dtype_of_bounds) {
  RaiseUnless(Possibly(GreaterOrEqual(call.dim("steps"), 0)), "the number of steps cannot be negative");
  const Dim count = Max(call.dim("steps"), 0);
  const auto bound = [&](std::string_view name) {
    return Cast(call.scalar(name).ToTensor(call, dtype_of_bounds), kFloat64);
  };
  const auto real = [&](const Dim& value) { return Scalar(value).ToTensor(call, kFloat64); };
  const Tensor start = bound("start");
  const Tensor end = bound("end");
  const Tensor step = (end - start) / real(Max(count - 1, 1));
  const Tensor index = Cast(Iota(call, count), kFloat64);
  return Where(index < real(Max(FloorDiv(count, 2), 1)), start + step * index, end - step * (real(count - 1) - index));
}

Value Linspace(Call& call) {
  const DType dtype = SpacedDType(call);
  return Cast(EvenlySpaced(call, dtype), dtype);
}

Value Logspace(Call& call) {
  const DType dtype = SpacedDType(call);
  const Tensor base = call.scalar("base").ToTensor(call, kFloat64);
  // The exponents are rounded to the result's dtype first, unless there is only one.
  const auto powers = [&](DType dtype_of_bounds) { return Tensors{Pow(base, EvenlySpaced(call, dtype_of_bounds))}; };
  if (!ir::IsInteger(dtype)) return Cast(powers(dtype).front(), dtype);
  const Tensor is_single = Eq(IntTensor(call, call.dim("steps")), 1);
  return Cast(If(is_single, [&] { return powers(kFloat64); }, [&] { return powers(dtype); }).front(), dtype);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::arange", "aten::arange.start", "aten::arange.start_step"}, Arange);
  registry.Add({"aten::range", "aten::range.step"}, InclusiveRange);
  registry.Add("prims::iota", IotaWithStep);
  registry.Add("aten::_dim_arange", RangeOfAxis).WithContiguousResult();
  registry.Add({"aten::linspace", "aten::linspace.Scalar_Tensor", "aten::linspace.Tensor_Scalar",
                "aten::linspace.Tensor_Tensor"},
               Linspace);
  registry.Add({"aten::logspace", "aten::logspace.Scalar_Tensor", "aten::logspace.Tensor_Scalar",
                "aten::logspace.Tensor_Tensor"},
               Logspace);
}

}  // namespace tsonnx::symbolics::ranges
