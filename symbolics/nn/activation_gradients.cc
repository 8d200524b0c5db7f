// The derivatives of activation functions, which a model calls by taking a gradient inside its forward.

#include <algorithm>
#include <numbers>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::activation_gradients {
namespace {

// The first argument is the gradient of the result, and the next tensor the activation's input or its result.
using Gradient = std::function<Tensor(Call& call, const Tensor& gradient, const Tensor& x)>;

Symbolic Chained(Gradient rule) {
  return [rule = std::move(rule)](Call& call) {
    const Tensor gradient = TensorAt(call, 0);
    const Tensor x = call.has("self_or_result") ? call.tensor("self_or_result") : TensorAt(call, 1);
    const DType dtype = call.has("input_dtype") ? call.dtype("input_dtype") : gradient.dtype();
    return Cast(rule(call, Widened(gradient), Widened(x)), dtype);
  };
}

Tensor OfGelu(Call& call, const Tensor& gradient, const Tensor& x) {
  using namespace std::numbers;
  if (call.string("approximate") == "none") {
    return gradient * (((Erf(x / sqrt2) + 1) / 2) + (x * Exp(x * x * -0.5) * (inv_sqrtpi / sqrt2)));
  }
  constexpr double kCubic = 0.044715;
  const Tensor gate = Tanh((x + (x * x * x * kCubic)) * (sqrt2 * inv_sqrtpi));
  return gradient * (gate + 1 + (x * (1 - (gate * gate)) * (1 + (x * x * (3 * kCubic))) * (sqrt2 * inv_sqrtpi))) / 2;
}

Tensor OfElu(Call& call, const Tensor& gradient, const Tensor& x) {
  const double factor = call.real("alpha") * call.real("scale");
  const double input_scale = call.real("input_scale");
  const Tensor below = (call.flag("is_result") ? x + factor : Exp(x * input_scale) * factor) * input_scale;
  return gradient * Where(x <= 0, below, call.scalar("scale"));
}

Tensor OfSoftplus(Call& call, const Tensor& gradient, const Tensor& x) {
  const Tensor scaled = x * call.scalar("beta");
  return Where(scaled > call.scalar("threshold"), gradient, gradient * Sigmoid(scaled));
}

Tensor OfMish(Call& /*call*/, const Tensor& gradient, const Tensor& x) {
  const Tensor gate = Tanh(Emit("Softplus", {x}));
  return gradient * (gate + (x * Sigmoid(x) * (1 - (gate * gate))));
}

Tensor OfLeakyRelu(Call& call, const Tensor& gradient, const Tensor& x) {
  call.ignore({"self_is_result"});  // which has the input's sign
  return Where(x > 0, gradient, gradient * call.scalar("negative_slope"));
}

Tensor SumAlongSoftmax(Call& call, const Tensor& x) {
  const int64_t axis = call.axis("dim", x);
  return x.rank() == 0 ? x : Sum(x, {axis}, true);
}

Tensor OfGlu(Call& call, const Tensor& gradient, const Tensor& x) {
  const int64_t axis = call.axis("dim", x);
  const Tensors halves = Split(x, axis, {gradient.size(axis), gradient.size(axis)});
  const Tensor gate = Sigmoid(halves[1]);
  return Concat({gradient * gate, gradient * halves[0] * gate * (1 - gate)}, axis);
}

Tensor OfLogit(Call& call, const Tensor& gradient, const Tensor& x) {
  const double eps = call.has("eps") ? call.real("eps") : -1;  // a negative one counts as none
  const Tensor lowest = ScalarLike(x, std::max(eps, 0.0));
  const auto rounded = [&](const Tensor& bound) { return Widened(Cast(bound, TensorAt(call, 1).dtype())); };
  return Where((x < rounded(lowest)) | (x > rounded(1 - rounded(lowest))), eps < 0 ? kNaN : 0.0,
               gradient / (x * (1 - x)));
}

Value OfPrelu(Call& call) {
  const Tensor gradient = call.tensor("grad_output");
  const Tensor x = call.tensor("self");
  return Tuple{{Where(x > 0, gradient, gradient * call.tensor("weight")), Where(x > 0, 0, gradient * x)}};
}

}  // namespace

void Register(Registry& registry) {
  using In = const Tensor&;
  const auto add = [&](std::string_view key, Gradient rule) { registry.Add(key, Chained(std::move(rule))); };
  add("aten::tanh_backward", [](Call&, In gradient, In y) { return gradient * (1 - (y * y)); });
  add("aten::sigmoid_backward", [](Call&, In gradient, In y) { return gradient * (1 - y) * y; });
  add("aten::threshold_backward",
      [](Call& call, In gradient, In x) { return Where(x <= call.scalar("threshold"), 0, gradient); });
  add("aten::hardtanh_backward", [](Call& call, In gradient, In x) {
    return Where((x <= call.scalar("min_val")) | (x >= call.scalar("max_val")), 0, gradient);
  });
  add("aten::hardsigmoid_backward", [](Call&, In gradient, In x) { return Where(Abs(x) < 3, gradient / 6, 0); });
  add("aten::hardswish_backward",
      [](Call&, In gradient, In x) { return Where(x <= -3, 0, Where(x < 3, gradient * ((x / 3) + 0.5), gradient)); });
  add("aten::silu_backward", [](Call&, In gradient, In x) {
    const Tensor gate = Sigmoid(x);
    return gradient * gate * (1 + (x * (1 - gate)));
  });
  add("aten::log_sigmoid_backward", [](Call& call, In gradient, In x) {
    call.ignore({"buffer"});
    return gradient * Sigmoid(-x);
  });
  registry.Add({"aten::softshrink_backward", "aten::hardshrink_backward"}, Chained([](Call& call, In gradient, In x) {
                 return Where(Abs(x) <= call.scalar("lambd"), 0, gradient);
               }));
  registry.Add("aten::_prelu_kernel_backward", OfPrelu);
  add("aten::logit_backward", OfLogit);
  add("aten::glu_backward", OfGlu);
  add("aten::gelu_backward", OfGelu);
  add("aten::elu_backward", OfElu);
  add("aten::softplus_backward", OfSoftplus);
  add("aten::mish_backward", OfMish);
  add("aten::leaky_relu_backward", OfLeakyRelu);
  add("aten::_softmax_backward_data",
      [](Call& call, In gradient, In y) { return y * (gradient - SumAlongSoftmax(call, gradient * y)); });
  add("aten::_log_softmax_backward_data",
      [](Call& call, In gradient, In y) { return gradient - (Exp(y) * SumAlongSoftmax(call, gradient)); });
}

}  // namespace tsonnx::symbolics::activation_gradients
