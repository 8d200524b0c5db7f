// Random operators. They have PyTorch's distributions, but draw from the runtime's generator.

#include <algorithm>
#include <numbers>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::random {
namespace {

// The shape and dtype of a result.
struct Draw {
  Context& context;
  Dims shape;
  DType dtype;

  // "RandomUniform" in [0, 1) or the standard "RandomNormal", in float32 or float64.
  Tensor Sample(std::string_view op, DType precision) const {
    const std::optional<Ints> sizes = ir::Known(shape);
    if (sizes && !sizes->empty()) return Emit(context, op, {}, {{"shape", *sizes}, {"dtype", precision}});
    return Emit(absl::StrCat(op, "Like"), {Full(context, shape, 0, precision)}, {{"dtype", precision}});
  }
  Tensor Uniform() const { return Sample("RandomUniform", precision()); }
  Tensor Normal() const { return Sample("RandomNormal", precision()); }

  DType precision() const { return dtype == kFloat64 || ir::IsInteger(dtype) ? kFloat64 : kFloat32; }
};

void RefuseGenerator(Call& call) {
  if (call.has("generator")) {
    RefuseWithHint("an ONNX file cannot draw from a torch.Generator",
                   "drop the generator, or pass the noise as an input");
  }
}

// Either given outright, or like `self`.
Draw DrawFor(Call& call, DType usual_dtype) {
  RefuseGenerator(call);
  call.ignore({"stride"});
  const std::optional<Tensor> like = call.optional_tensor("self");
  return {.context = call,
          .shape = like ? like->shape() : call.dims(call.has("size") ? "size" : "shape"),
          .dtype = call.optional_dtype("dtype").value_or(like ? like->dtype() : usual_dtype)};
}

Draw FloatingDraw(Call& call) {
  Draw draw = DrawFor(call, DefaultDType(call));
  Require(!ir::IsComplex(draw.dtype), "complex random numbers are not supported");
  RaiseUnless(ir::IsFloating(draw.dtype), "expected a floating dtype, not ", draw.dtype);
  return draw;
}

Tensor ScaleAndShift(const Tensor& x, const Scalar& scale, const Scalar& shift) {
  const Tensor scaled = scale.Is(1) ? x : x * scale;
  return shift.Is(0) ? scaled : scaled + shift;
}

// 2 to the number of significant bits.
double WholeNumbersIn(DType floating) {
  if (ir::IsHalf(floating)) return floating == kFloat16 ? 0x1p11 : 0x1p8;
  return floating == kFloat32 ? 0x1p24 : 0x1p53;
}

Value Uniform(Call& call) {
  const Draw draw = FloatingDraw(call);
  const Scalar low = call.scalar(call.has("low") ? "low" : "from", 0);
  const Scalar high = call.scalar(call.has("high") ? "high" : "to", 1);
  const Scalar width = Scalar::Of(high.ToTensor(call, kFloat64) - low.ToTensor(call, kFloat64));
  Tensor unit = draw.Uniform();
  if (ir::IsHalf(draw.dtype))
    unit = Floor(unit * WholeNumbersIn(draw.dtype)) / WholeNumbersIn(draw.dtype);  // not up to 1
  return Cast(ScaleAndShift(unit, width, low), draw.dtype);
}

Value Normal(Call& call) {
  const Draw draw = FloatingDraw(call);
  return Cast(ScaleAndShift(draw.Normal(), call.scalar("std", 1), call.scalar("mean", 0)), draw.dtype);
}

Value NormalOfTensors(Call& call) {
  RefuseGenerator(call);
  const Tensor mean = call.tensor("mean");
  const Tensor deviation = call.tensor("std");
  const DType dtype = call.value("mean").is<Tensor>() ? mean.dtype() : deviation.dtype();
  const Tensor noise = Draw{.context = call, .shape = CommonShape({mean, deviation}), .dtype = dtype}.Normal();
  return Cast(noise * Cast(deviation, noise.dtype()) + Cast(mean, noise.dtype()), dtype);
}

Value LogNormal(Call& call) {
  const Draw draw = FloatingDraw(call);
  return Cast(Exp(ScaleAndShift(draw.Normal(), call.scalar("std"), call.scalar("mean"))), draw.dtype);
}

Value Exponential(Call& call) {
  const Draw draw = FloatingDraw(call);
  return Cast(-Log(1 - draw.Sample("RandomUniform", kFloat64)) / call.scalar("lambd"), draw.dtype);
}

Value Cauchy(Call& call) {
  const Draw draw = FloatingDraw(call);
  const Tensor angle = (draw.Uniform() - 0.5) * std::numbers::pi;
  return Cast(ScaleAndShift(Sin(angle) / Cos(angle), call.scalar("sigma"), call.scalar("median")), draw.dtype);
}

Value Geometric(Call& call) {
  const Draw draw = DrawFor(call, kFloat32);
  const Tensor failure = 1 - call.scalar("p").ToTensor(call, kFloat64);
  return Cast(Floor(Log(1 - draw.Sample("RandomUniform", kFloat64)) / Log(failure)) + 1, draw.dtype);
}

Value Bernoulli(Call& call) {
  const Draw draw = DrawFor(call, kFloat32);
  const Tensor chance = call.tensor(call.has("p") ? "p" : "self");
  const DType precision = draw.dtype == kFloat64 ? kFloat64 : kFloat32;
  return Cast(AssumeShape(draw.Sample("RandomUniform", precision) < Cast(chance, precision), draw.shape), draw.dtype);
}

Tensor Integers(const Draw& draw, const Dim& low, const Dim& high) {
  RaiseUnless(Possibly(Less(low, high)), "the range from ", low, " to ", high, " is empty");
  if (Provably(Greater(high - low, static_cast<int64_t>(WholeNumbersIn(kFloat64))))) {
    RefuseWithHint("ONNX cannot draw from more than 2^53 integers", "give a narrower range");
  }
  const Tensor offsets = Cast(draw.Sample("RandomUniform", kFloat64) * (high - low), kInt64);
  return Cast(low == 0 ? offsets : offsets + low, draw.dtype);
}

Value RandomInteger(Call& call) { return Integers(DrawFor(call, kInt64), call.dim("low", 0), call.dim("high")); }

// By default, from all the non-negative integers that the dtype holds without a gap.
Value RandomInRange(Call& call) {
  const Draw draw = DrawFor(call, kInt64);
  const double largest =
      ir::IsFloating(draw.dtype) ? WholeNumbersIn(draw.dtype) : std::min(Highest(draw.dtype), 0x1p62);
  return Integers(draw, call.dim("from", 0), call.dim("to", static_cast<int64_t>(largest) + 1));
}

// The places of the largest keys along the last axis.
Tensor Largest(const Tensor& keys, const Dim& count) {
  return EmitMany(2, "TopK", {keys, IntsTensor(keys.context(), {count})}, {{"axis", keys.rank() - 1}}).back();
}

Value Permutation(Call& call) {
  RefuseGenerator(call);
  const Dim count = Max(call.dim("n"), 0);
  const Tensor keys = Draw{.context = call, .shape = {count}, .dtype = kFloat64}.Uniform();
  return Cast(Largest(keys, count), call.optional_dtype("dtype").value_or(kInt64));
}

Value Multinomial(Call& call) {
  RefuseGenerator(call);
  const Tensor weights = Cast(call.tensor("self"), kFloat64);
  RaiseUnless(weights.rank() == 1 || weights.rank() == 2, "the weights must have 1 or 2 axes");
  const Dim count = Max(call.dim("num_samples"), 0);
  const auto uniform = [&](const Dims& shape) {
    return Draw{.context = call, .shape = shape, .dtype = kFloat64}.Uniform();
  };
  // Without replacement: the first arrivals in a race of exponential waiting times.
  if (!call.flag("replacement")) return Largest(Log(uniform(weights.shape())) / weights, count);
  // With it: the number of running totals that a uniform share of the whole has passed.
  const Tensor totals = CumSum(weights, -1);
  const Tensor shares = uniform(WithSize(weights.shape(), weights.rank() - 1, count)) * Slice(totals, -1, -1);
  return Sum(Cast(Unsqueeze(totals, -2) <= Unsqueeze(shares, -1), kInt64), {-1});
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, const Symbolic& symbolic) { registry.Add(keys, symbolic).IgnoringElementsOfSelf(); };
  add({"aten::rand", "aten::rand.generator", "aten::rand_like", "aten::rand_like.generator", "aten::uniform",
       "prims::uniform"},
      Uniform);
  add({"aten::randn", "aten::randn.generator", "aten::randn_like", "aten::randn_like.generator",
       "aten::normal.float_float", "aten::normal_", "aten::normal_functional", "prims::normal"},
      Normal);
  add({"aten::randint", "aten::randint.generator", "aten::randint.low", "aten::randint.low_generator",
       "aten::randint_like", "aten::randint_like.generator", "aten::randint_like.Tensor",
       "aten::randint_like.Tensor_generator", "aten::randint_like.low_dtype", "aten::randint_like.low_generator_dtype"},
      RandomInteger);
  add({"aten::random", "aten::random.from", "aten::random.to"}, RandomInRange);
  add({"aten::log_normal"}, LogNormal);
  add({"aten::exponential"}, Exponential);
  add({"aten::cauchy"}, Cauchy);
  add({"aten::geometric"}, Geometric);
  add({"aten::bernoulli.p", "aten::bernoulli.Tensor", "aten::bernoulli_.float"}, Bernoulli);
  registry.Add("aten::bernoulli", Bernoulli);
  registry.Add({"aten::normal.Tensor_Tensor", "aten::normal.Tensor_float", "aten::normal.float_Tensor"},
               NormalOfTensors);
  registry.Add({"aten::randperm", "aten::randperm.generator"}, Permutation);
  registry.Add("aten::multinomial", Multinomial).WithContiguousResult();
  registry.Decline({"aten::poisson", "aten::binomial", "aten::_standard_gamma", "aten::_sample_dirichlet"},
                   "ONNX has no generator for this distribution",
                   "draw the samples outside the model and pass them in");
  registry.Decline({"aten::manual_seed"}, "an ONNX file cannot seed its runtime's generator",
                   "seed the runtime instead");
}

}  // namespace tsonnx::symbolics::random
