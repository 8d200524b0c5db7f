// Tensors that hold one value.

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::factories {
namespace {

// The name that this overload has for an argument.
std::string_view Either(const Call& call, std::string_view aten, std::string_view prims) {
  return call.has(aten) ? aten : prims;
}

// The model of a *_like or new_* call.
std::optional<Tensor> Pattern(Call& call) { return call.optional_tensor(Either(call, "self", "a")); }

Tensor Filled(Call& call, const Scalar& value, DType fallback) {
  call.ignore({"stride", "strides", "physical_layout"});
  const std::optional<Tensor> pattern = Pattern(call);
  const DType dtype = call.optional_dtype("dtype").value_or(pattern ? pattern->dtype() : fallback);
  const std::string_view size = Either(call, "size", "shape");
  if (pattern && !call.has(size)) {
    return pattern->has_rank() ? Full(call, pattern->shape(), value, dtype) : FullLike(Cast(*pattern, dtype), value);
  }
  if (const auto* sizes = call.value(size).get_if<Sequence>()) {
    return Emit("Expand", {value.ToTensor(call, dtype), sizes->items});
  }
  Dims shape = call.dims(size);
  for (Dim& length : shape) {
    RaiseUnless(Possibly(GreaterOrEqual(length, 0)), "a tensor cannot have the negative size ", length);
  }
  return Full(call, shape, value, dtype);
}

// Uninitialised memory is taken to be zeros.
Value Zeros(Call& call) { return Filled(call, 0, DefaultDType(call)); }

Value Ones(Call& call) { return Filled(call, 1, DefaultDType(call)); }

Value FullOfValue(Call& call) {
  const Scalar value = call.scalar("fill_value");
  return Filled(call, value, DefaultDTypeFor(call, value));
}

Value ScalarTensor(Call& call) {
  const Scalar value = call.scalar("s");
  const DType fallback =
      call.schema().name == "prims::scalar_tensor" ? DefaultDTypeFor(call, value) : DefaultDType(call);
  return value.ToTensor(call, call.optional_dtype("dtype").value_or(fallback));
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, const Symbolic& symbolic) -> Registration& {
    return registry.Add(keys, symbolic).TakingComplex().IgnoringElementsOfSelf();
  };
  add({"aten::zeros", "aten::empty.memory_format", "aten::new_zeros", "aten::new_empty", "aten::_efficientzerotensor",
       "prims::empty"},
      Zeros)
      .WithContiguousResult();
  add({"aten::ones", "aten::new_ones"}, Ones).WithContiguousResult();
  add({"aten::full", "aten::new_full", "prims::full"}, FullOfValue).WithContiguousResult();
  add({"aten::empty_strided", "aten::empty_permuted", "aten::new_empty_strided", "prims::empty_strided",
       "prims::empty_permuted"},
      Zeros)
      .WithContiguousResult(false);
  add({"aten::zeros_like", "aten::empty_like"}, Zeros);
  add({"aten::ones_like"}, Ones);
  add({"aten::full_like", "prims::full_like"}, FullOfValue);
  registry.Add({"aten::scalar_tensor", "prims::scalar_tensor"}, ScalarTensor).TakingComplex();
}

}  // namespace tsonnx::symbolics::factories
