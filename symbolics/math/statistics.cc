// Variances, covariances and norms.

#include <optional>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::statistics {
namespace {

// In float32 or wider.
Tensor Variance(const Tensor& self, const Ints& axes, bool keepdim, const Scalar& correction) {
  if (IsComplex(self.dtype()))
    return Variance(RealPart(self), axes, keepdim, correction) + Variance(ImagPart(self), axes, keepdim, correction);
  RaiseUnless(IsFloating(self.dtype()), "std and var take a floating-point dtype, not ", self.dtype());
  const Tensor x = Widened(WideUnlessShort(self, axes));
  const Tensor deviation = x - Mean(x, axes, true);
  const Tensor freedom = Maximum(ScalarLike(x, CountAlong(x, axes)) - correction, 0);
  return Sum(deviation * deviation, axes, keepdim) / freedom;
}

enum class Spread : uint8_t { kVariance, kDeviation };

Tensor SpreadOf(Call& call, Spread spread) {
  const auto [self, axes, keepdim] = ReadReduction(call);
  const Scalar correction = call.scalar("correction", call.flag("unbiased", true) ? 1 : 0);
  const Tensor variance = Variance(self, axes, keepdim, correction);
  return Cast(spread == Spread::kVariance ? variance : Sqrt(variance), StoredAs(self.dtype()));
}

Symbolic Alone(Spread spread) {
  return [spread](Call& call) { return SpreadOf(call, spread); };
}

Symbolic WithMean(Spread spread) {
  return [spread](Call& call) {
    const auto [self, axes, keepdim] = ReadReduction(call);
    const auto mean = [&](const Tensor& x) {
      return Cast(Average(WideUnlessShort(x, axes), axes, keepdim), x.dtype());
    };
    return Tuple{{SpreadOf(call, spread), OnEachPart(self, mean)}};
  };
}

// [variables, variables]. Rows of `self` are variables and columns are observations.
Tensor CovarianceMatrix(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() <= 2, "cov expects two or fewer dimensions, but got ", self.rank());
  const Tensor x = Widened(WideUnlessShort(ToRank(self, 2), {1}));
  const auto weights_of = [&](std::string_view name) -> std::optional<Tensor> {
    if (!call.has(name)) return std::nullopt;
    return Cast(Flatten(call.tensor(name)), x.dtype());
  };
  const std::optional<Tensor> frequency = weights_of("fweights");
  const std::optional<Tensor> importance = weights_of("aweights");
  std::optional<Tensor> weights = frequency ? frequency : importance;
  if (frequency && importance) weights = *frequency * *importance;
  const auto weighted = [&](const Tensor& values) { return weights ? values * *weights : values; };

  const Tensor total = weights ? Sum(*weights, {0}) : ScalarLike(x, x.size(1));
  const Tensor centred = x - Sum(weighted(x), {1}, true) / total;
  Tensor correction = ScalarLike(x, call.scalar("correction", 1));
  if (importance) correction = correction * Sum(weighted(*importance), {0}) / total;
  const Tensor products = Linear(centred, weighted(centred), std::nullopt);
  return products / Maximum(total - correction, 0);
}

// PyTorch gives a 0-d tensor for a single variable.
Tensor Squeezed(Call& call, const Tensor& matrix) {
  const Tensor result = Cast(matrix, call.tensor("self").dtype());
  const auto single = [&] { return Tensors{Reshape(result, {})}; };
  return If(Eq(IntTensor(call, matrix.size(0)), 1), single, [&] { return Tensors{result}; }).front();
}

Value Covariance(Call& call) { return Squeezed(call, CovarianceMatrix(call)); }

Value Correlation(Call& call) {
  const Tensor covariance = CovarianceMatrix(call);
  const Tensor deviation = Sqrt(GatherElements(covariance, 1, IotaAlong(call, covariance.size(0), 0, 2)));
  return Squeezed(call, Minimum(Maximum(covariance / deviation / Transpose(deviation, 0, 1), -1), 1));
}

Tensor ToMeasure(Call& call, const Tensor& x) {
  RaiseUnless(IsFloating(StoredAs(x.dtype())), "a norm takes a floating-point or complex dtype, not ", x.dtype());
  return Cast(x, call.optional_dtype("dtype").value_or(x.dtype()));
}

Value Norm(Call& call) {
  const auto [self, axes, keepdim] = ReadReduction(call);
  return VectorNorm(ToMeasure(call, self), call.real(call.has("ord") ? "ord" : "p", 2), axes, keepdim);
}

Value Distance(Call& call) {
  const Tensor difference = ToMeasure(call, call.tensor("self") - call.tensor("other"));
  return VectorNorm(difference, call.real("p"), AxisRange(0, difference.rank()));
}

Value Renorm(Call& call) {
  constexpr double kEpsilon = 1e-7;
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() > 1, "renorm needs at least 2 dimensions, but got ", self.rank());
  Ints others = AxisRange(0, self.rank());
  others.erase(others.begin() + call.axis("dim", self));
  const Tensor norm = VectorNorm(Widened(self), call.real("p"), others, true);
  const Scalar limit = call.scalar("maxnorm");
  return self * Cast(Where(norm > limit, limit / (norm + kEpsilon), 1), self.dtype());
}

Value PrimitiveVariance(Call& call) {
  const auto [x, axes, keepdim] = ReadPrimitiveReduction(call);
  const Tensor variance = Variance(x, axes, keepdim, call.scalar("correction", 1));
  return Cast(variance, call.optional_dtype("output_dtype").value_or(x.dtype()));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::var", "aten::var.dim", "aten::var.correction"}, Alone(Spread::kVariance)).TakingComplex();
  registry.Add({"aten::std", "aten::std.dim", "aten::std.correction"}, Alone(Spread::kDeviation)).TakingComplex();
  registry.Add({"aten::var_mean", "aten::var_mean.dim", "aten::var_mean.correction"}, WithMean(Spread::kVariance))
      .TakingComplex();
  registry.Add({"aten::std_mean", "aten::std_mean.dim", "aten::std_mean.correction"}, WithMean(Spread::kDeviation))
      .TakingComplex();
  registry.Add("prims::var", PrimitiveVariance);
  registry.Add("aten::cov", Covariance).Promoting(Promote::kToFloat, {"self", "aweights"});
  AddFloating(registry, {"aten::corrcoef"}, Correlation);

  registry
      .Add({"aten::linalg_vector_norm", "aten::norm.Scalar", "aten::norm.ScalarOpt_dim", "aten::norm.ScalarOpt_dtype",
            "aten::norm.ScalarOpt_dim_dtype", "aten::frobenius_norm.dim"},
           Norm)
      .TakingComplex();
  registry.Add("aten::dist", Distance).Promoting(Promote::kCommon);
  registry.Add("aten::renorm", Renorm);
}

}  // namespace tsonnx::symbolics::statistics
