#include <functional>

#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/quantization.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::quantized_arithmetic {
namespace {

Symbolic OfTwoTensors(Tensor (*combine)(const Tensor&, const Tensor&)) {
  return [combine](Call& call) -> Value {
    const Tensor a = call.tensor("qa");
    const Tensor b = call.tensor("qb");
    RaiseUnless(a.dtype() == b.dtype(), "both operands must have one dtype, not ", a.dtype(), " and ", b.dtype());
    return QuantizeResult(call, combine(Dequantize(a), Dequantize(b)), OutputQuantization(call, a));
  };
}

// The quantization of `qa` and the number `b`, in float64, from which PyTorch derives the result's quantization.
struct WithNumber {
  explicit WithNumber(Call& call)
      : x(call.tensor("qa")),
        number(call.scalar("b").ToTensor(call, kFloat64)),
        scale(Cast(PerTensorQuantizationOf(x).scale, kFloat64)),
        zero_point(Cast(PerTensorQuantizationOf(x).zero_point, kFloat64)),
        lowest(ir::Lowest(ir::StoredAs(x.dtype()))),
        highest(ir::Highest(ir::StoredAs(x.dtype()))) {}

  Quantization Result(const Tensor& new_scale, const Tensor& new_zero_point) const {
    return {.scale = Cast(new_scale, kFloat32), .zero_point = Cast(new_zero_point, ir::StoredAs(x.dtype()))};
  }

  Tensor x;
  Tensor number;
  Tensor scale;
  Tensor zero_point;
  double lowest;
  double highest;
};

// The zero point moves by whole steps. Where it would leave the range of the dtype, the steps grow instead.
Value AddNumber(Call& call) {
  const WithNumber given(call);
  const Tensor steps = Round(given.number / given.scale);
  const Tensor moved = given.zero_point - steps;
  const Tensor span = Maximum(moved, given.highest) - Minimum(moved, given.lowest);
  return QuantizeResult(call, Dequantize(given.x) + Cast(steps * given.scale, kFloat32),
                        given.Result(span / (given.highest - given.lowest) * given.scale,
                                     Minimum(Maximum(moved, given.lowest), given.highest)));
}

// The scale is multiplied, and a negative number mirrors the integers.
Value MultiplyByNumber(Call& call) {
  const WithNumber given(call);
  const Tensor is_zero = Eq(given.number, 0);
  const Tensor zero_point = Where(given.number < 0, given.highest + given.lowest - given.zero_point, given.zero_point);
  return QuantizeResult(
      call, Dequantize(given.x) * Cast(given.number, kFloat32),
      given.Result(Where(is_zero, 1, Abs(given.number) * given.scale), Where(is_zero, 0, zero_point)));
}

Value Concatenate(Call& call) {
  Tensors pieces = call.tensors("qx");
  RaiseUnless(!pieces.empty(), "expected a non-empty list of tensors");
  const Tensor first = pieces.front();
  const Quantization& inherited = PerTensorQuantizationOf(first);
  for (Tensor& piece : pieces) piece = Dequantize(piece);
  return QuantizeResult(call, Concat(pieces, call.axis("dim", first)),
                        PerTensor(call, call.scalar("scale", Scalar::Of(inherited.scale)),
                                  call.scalar("zero_point", Scalar::Of(inherited.zero_point)), first.dtype()));
}

}  // namespace

void Register(Registry& registry) {
  registry
      .Add({"quantized::add", "quantized::add_relu"},
           OfTwoTensors([](const Tensor& a, const Tensor& b) { return a + b; }))
      .TakingQuantized();
  registry
      .Add({"quantized::mul", "quantized::mul_relu"},
           OfTwoTensors([](const Tensor& a, const Tensor& b) { return a * b; }))
      .TakingQuantized();
  registry.Add("quantized::matmul", OfTwoTensors(MatrixProduct)).TakingQuantized();
  registry
      .Add({"quantized::add.Scalar", "quantized::add.Scalar2", "quantized::add_scalar", "quantized::add_scalar.Tensor",
            "quantized::add_relu.Scalar", "quantized::add_relu.Scalar2", "quantized::add_scalar_relu",
            "quantized::add_scalar_relu.Tensor"},
           AddNumber)
      .TakingQuantized();
  registry
      .Add({"quantized::mul.Scalar", "quantized::mul.Scalar2", "quantized::mul_scalar", "quantized::mul_scalar.Tensor",
            "quantized::mul_relu.Scalar", "quantized::mul_relu.Scalar2", "quantized::mul_scalar_relu",
            "quantized::mul_scalar_relu.Tensor"},
           MultiplyByNumber)
      .TakingQuantized();
  registry.Add({"quantized::cat", "quantized::cat_relu"}, Concatenate).TakingQuantized();
}

}  // namespace tsonnx::symbolics::quantized_arithmetic
