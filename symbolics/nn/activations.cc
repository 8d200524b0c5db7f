// The activation functions of torch.nn.functional. Runtimes have the dedicated ONNX operators only up to float32, and
// their parameters are attributes; float64 and parameters that vary at run time take the defining formula instead.

#include <string>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/torch_version.h"

namespace tsonnx::symbolics::activations {
namespace {

bool HasKernels(const Tensor& x) { return x.dtype() != kFloat64; }

Tensor Clip(const Tensor& x, const Scalar& low, const Scalar& high) {
  return Emit("Clip", {x, ScalarLike(x, low), ScalarLike(x, high)});
}

Tensor Relu6(const Tensor& x) { return Clip(x, 0, 6); }

Value HardTanh(Call& call) {
  const Tensor x = call.tensor("self");
  return Clip(x, ClampBound(call.scalar("min_val"), x.dtype()), ClampBound(call.scalar("max_val"), x.dtype()));
}

Tensor Leaky(const Tensor& x, const Scalar& slope) {
  if (const auto known = slope.known(); known && HasKernels(x)) return Emit("LeakyRelu", {x}, {{"alpha", *known}});
  return Where(x > 0, x, x * slope);
}

Value LeakyRelu(Call& call) { return Leaky(call.tensor("self"), call.scalar("negative_slope")); }

Value RandomizedRelu(Call& call) {
  if (call.flag("training")) RefuseWithHint("rrelu draws its slopes at random in training", "pass training=False");
  call.ignore({"noise", "generator"});
  return Leaky(call.tensor("self"), (call.real("lower") + call.real("upper")) / 2);
}

Tensor ParametricRelu(const Tensor& x, const Tensor& slope) {
  return HasKernels(x) ? Emit("PRelu", {x, slope}) : Where(x > 0, x, x * slope);
}

Tensor ReluPerChannel(const Tensor& x, const Tensor& weight) {
  RaiseUnless(x.dtype() == weight.dtype(), "prelu takes a weight of dtype ", x.dtype(), ", not ", weight.dtype());
  if (x.rank() < 2) return ParametricRelu(x, Reshape(weight, {}));
  return ParametricRelu(x, Unsqueeze(Flatten(weight), AxisRange(1, x.rank() - 1)));
}

Tensor ExponentialLinear(const Tensor& x, double alpha, double scale, double input_scale) {
  if (HasKernels(x) && input_scale == 1) {
    return scale == 1 ? Emit("Elu", {x}, {{"alpha", alpha}}) : Emit("Selu", {x}, {{"alpha", alpha}, {"gamma", scale}});
  }
  return Where(x > 0, x * scale, Expm1(x * input_scale) * (alpha * scale));
}

Value Elu(Call& call) {
  return ExponentialLinear(call.tensor("self"), call.real("alpha"), call.real("scale"), call.real("input_scale"));
}

Tensor Selu(const Tensor& x) { return ExponentialLinear(x, 1.6732632423543772, 1.0507009873554805, 1); }

Value Celu(Call& call) {
  const Tensor self = call.tensor("self");
  const double alpha = call.real("alpha");
  RaiseUnless(alpha != 0, "alpha cannot be 0 for CELU");
  if (self.dtype() == kFloat32 && alpha > 0) return Emit("Celu", {self}, {{"alpha", alpha}});
  return ExponentialLinear(self, alpha, 1, 1 / alpha);
}

Value Gelu(Call& call) {
  const Tensor x = call.tensor("self");
  const std::string& approximate = call.string("approximate");
  RaiseUnless(approximate == "none" || approximate == "tanh", "approximate must be 'none' or 'tanh'");
  if (HasKernels(x)) return Emit("Gelu", {x}, {{"approximate", approximate}});
  if (approximate == "none") return x * 0.5 * Erfc(x / -std::numbers::sqrt2);
  return x * 0.5 * (Tanh((x + x * x * x * 0.044715) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi)) + 1);
}

Tensor Silu(const Tensor& x) { return x * Sigmoid(x); }

Tensor HardSigmoid(const Tensor& x) {
  return HasKernels(x) ? Emit("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}) : Relu6(x + 3) / 6;
}

Tensor HardSwish(const Tensor& x) { return HasKernels(x) ? Emit("HardSwish", {x}) : x * HardSigmoid(x); }

Tensor LogOnePlusExp(const Tensor& x) { return Emit("Softplus", {x}); }

Value Softplus(Call& call) {
  constexpr double kLinearInFloat32 = 16;  // from here on, log(1 + exp(x)) rounds to x anyway
  const Tensor self = call.tensor("self");
  const Scalar beta = call.scalar("beta");
  const Scalar threshold = call.scalar("threshold");
  const Tensor scaled = beta.Is(1) ? self : self * beta;
  const Tensor smooth = beta.Is(1) ? LogOnePlusExp(self) : LogOnePlusExp(scaled) / beta;
  if (HasKernels(self) && threshold.known() >= kLinearInFloat32) return smooth;
  return Where(scaled > threshold, self, smooth);
}

Tensor Mish(const Tensor& x) { return HasKernels(x) ? Emit("Mish", {x}) : x * Tanh(LogOnePlusExp(x)); }

Tensor LogSigmoid(const Tensor& x) { return -LogOnePlusExp(-x); }

Value LogSigmoidWithBuffer(Call& call) {
  const Tensor self = call.tensor("self");
  return Tuple{{LogSigmoid(self), Exp(-Abs(self))}};
}

Value Logit(Call& call) {
  const Tensor self = call.tensor("self");
  Tensor x = Widened(self);
  if (const double eps = call.real("eps", -1); eps >= 0) {
    const Tensor high = 1 - ScalarLike(x, eps);
    x = Where(x < eps, eps, Minimum(x, high));
  }
  return Cast(Log(x / (1 - x)), self.dtype());
}

Value HardShrink(Call& call) {
  const Tensor self = call.tensor("self");
  return Where(Abs(self) <= call.scalar("lambd"), 0, self);
}

Value SoftShrink(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor lambda = ScalarLike(self, call.scalar("lambd"));
  return self - Emit("Clip", {self, -lambda, lambda});
}

Value Threshold(Call& call) {
  const Tensor self = call.tensor("self");
  return Where(self <= call.scalar("threshold"), call.scalar("value"), self);
}

Value GatedLinear(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t axis = call.axis("dim", self);
  RaiseUnless(Possibly(Equal(Mod(self.size(axis), 2), 0)), "glu halves an axis, whose size must be even");
  const Dim half = FloorDiv(self.size(axis), 2);
  const Tensors halves = Split(self, axis, {half, half});
  return halves[0] * Sigmoid(halves[1]);
}

// What `op` makes of x along `dim`. A tensor of unknown rank will do, because ONNX counts axes as PyTorch does.
Tensor Normalize(std::string_view op, Call& call, const Tensor& x) {
  if (!x.has_rank()) return Emit(op, {x}, {{"axis", call.integer("dim")}});
  const int64_t axis = call.axis("dim", x);
  return x.rank() == 0 ? Squeeze(Emit(op, {Unsqueeze(x, 0)}), 0) : Emit(op, {x}, {{"axis", axis}});
}

Tensor Logits(Call& call) {
  const Tensor self = call.tensor("self");
  const DType dtype =
      call.optional_dtype("dtype").value_or(call.flag("half_to_float", false) ? kFloat32 : self.dtype());
  RaiseUnless(IsFloating(dtype), "softmax is not implemented for ", dtype);
  return Cast(self, dtype);
}

Value Softmax(Call& call) { return Normalize("Softmax", call, Logits(call)); }
Value LogSoftmax(Call& call) { return Normalize("LogSoftmax", call, Logits(call)); }

Ints SoftmaxAxes(Call& call, const Tensor& x) {
  const int64_t axis = call.axis("dim", x);
  return x.rank() == 0 ? Ints{} : Ints{axis};
}

// A row that is all -inf gives zeros.
Value SafeSoftmax(Call& call) {
  const Tensor x = Logits(call);
  return Where(All(Eq(x, -kInfinity), SoftmaxAxes(call, x), true), 0, Normalize("Softmax", call, x));
}

// True hides an element. For attention scores, a matrix of type 1 is [batch, keys], and one of type 0 [queries, keys].
Value MaskedSoftmax(Call& call) {
  constexpr int64_t kPaddingMask = 1;
  const Tensor x = call.tensor("self");
  Tensor mask = call.tensor("mask");
  RaiseUnless(mask.dtype() == kBool, "the mask must be bool, not ", mask.dtype());
  RaiseUnless(call.has("mask_type"), "mask_type must be given");
  if (call.integer("mask_type") == kPaddingMask && x.rank() == 4 && mask.rank() == 2) mask = Unsqueeze(mask, {1, 2});
  const Tensor logits = ToRank(Where(mask, -kInfinity, x), 1);
  const Tensor result = Emit("Softmax", {logits}, {{"axis", call.has("dim") ? call.axis("dim", x) : -1}});
  return x.rank() == 0 ? Squeeze(result, 0) : result;
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::relu", Native("Relu"));
  registry.Add("aten::relu6", Elementwise(Relu6));
  registry.Add("aten::hardtanh", HardTanh);
  registry.Add("aten::leaky_relu", LeakyRelu);
  registry.Add({"aten::rrelu", "aten::rrelu_with_noise"}, RandomizedRelu);
  registry.Add("aten::prelu", Elementwise(ReluPerChannel));
  registry.Add("aten::_prelu_kernel", Elementwise(ParametricRelu));
  registry.Add("aten::elu", Elu);
  registry.Add("aten::selu", Elementwise(Selu));
  registry.Add("aten::celu", Celu);
  registry.Add("aten::gelu", Gelu);
  registry.Add("aten::silu", Elementwise(Silu));
  registry.Add("aten::mish", Elementwise(Mish));
  registry.Add("aten::hardsigmoid", Elementwise(HardSigmoid));
  registry.Add("aten::hardswish", Elementwise(HardSwish));
  registry.Add("aten::softplus", Softplus);
  registry.Add("aten::log_sigmoid", Elementwise(LogSigmoid));
  registry.Add("aten::log_sigmoid_forward", LogSigmoidWithBuffer);
  registry.Add("aten::hardshrink", HardShrink);
  registry.Add("aten::softshrink", SoftShrink);
  registry.Add("aten::threshold", Threshold);
  registry.Add("aten::glu", GatedLinear);
  AddFloating(registry, {"aten::sigmoid", "aten::special_expit"}, Native("Sigmoid"));
  AddFloating(registry, {"aten::logit", "aten::special_logit"}, Logit);

  registry.Add({"aten::softmax.int", "aten::special_softmax", "aten::_softmax"}, Softmax).WithContiguousResult();
  registry.Add({"aten::log_softmax.int", "aten::special_log_softmax", "aten::_log_softmax"}, LogSoftmax)
      .WithContiguousResult();
  registry.Add("aten::_safe_softmax", SafeSoftmax);
  registry.Add("aten::_masked_softmax", MaskedSoftmax).WithContiguousResult();
}

}  // namespace tsonnx::symbolics::activations
