#include "symbolics/common/elementwise.h"

#include <utility>

namespace tsonnx::symbolics {
namespace {

Tensor AtLeast(DType dtype, const Tensor& x) {
  return IsFloating(x.dtype()) ? Cast(x, PromoteTypes(x.dtype(), dtype)) : x;
}

}  // namespace

Tensor TensorAt(Call& call, size_t position) { return call.tensor(call.schema().arguments[position].name); }

Symbolic Elementwise(UnaryFunction function) {
  return [function = std::move(function)](Call& call) { return function(TensorAt(call, 0)); };
}

Symbolic Elementwise(BinaryFunction function) {
  return [function = std::move(function)](Call& call) { return function(TensorAt(call, 0), TensorAt(call, 1)); };
}

Symbolic Native(std::string_view op) {
  return Elementwise([op](const Tensor& x) { return Emit(op, {x}); });
}

Symbolic Formula(UnaryFunction function, DType at_least) {
  return Elementwise([function = std::move(function), at_least](const Tensor& x) {
    return Cast(function(AtLeast(at_least, x)), x.dtype());
  });
}

Symbolic Formula(BinaryFunction function, DType at_least) {
  return Elementwise([function = std::move(function), at_least](const Tensor& a, const Tensor& b) {
    return Cast(function(AtLeast(at_least, a), AtLeast(at_least, b)), a.dtype());
  });
}

Registration& AddFloating(Registry& registry, Keys keys, Symbolic symbolic) {
  return registry.Add(keys, std::move(symbolic)).Promoting(Promote::kToFloat, {"self", "other", "x"});
}

Registration& AddOperator(Registry& registry, Keys keys, Symbolic symbolic, Promote policy) {
  return registry.Add(keys, std::move(symbolic)).Promoting(policy);
}

}  // namespace tsonnx::symbolics
