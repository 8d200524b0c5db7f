// Powers and the exponential of square matrices.

#include <numbers>
#include <optional>

#include "symbolics/common/complex_matrices.h"
#include "symbolics/common/elimination.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::matrix_functions {
namespace {

using namespace linalg;

// For a matrix whose norm is at most 1, the series' next term is below float64's precision.
constexpr int64_t kTaylorDegree = 18;

Tensor IdentityLike(const Tensor& a) {
  return BroadcastTo(Identity(a.context(), a.size(-1), a.size(-1), a.dtype()), a.shape());
}

Tensor ReadSquare(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() >= 2, "a matrix must have at least 2 dimensions");
  return AsSquare(self);
}

Value MatrixPower(Call& call) {
  const int64_t n = call.integer("n");
  Tensor square = n < 0 ? Inverse(FactorLu(SquareAt(call, 0))) : ReadSquare(call);
  std::optional<Tensor> power;
  for (int64_t rest = n; rest != 0; rest /= 2) {
    if (rest != n) square = MatrixProduct(square, square);
    if (rest % 2 != 0) power = power ? MatrixProduct(*power, square) : square;
  }
  return power ? *power : IdentityLike(square);
}

// By scaling and squaring: exp(a) = exp(a / 2^s)^(2^s).
Value MatrixExponential(Call& call) {
  const Tensor given = ReadSquare(call);
  const Tensor self = AsReal(given);
  RaiseUnless(IsFloating(self.dtype()), "the matrix must be of a floating dtype");
  const Tensor a = Cast(self, kFloat64);
  const Tensor norm = Unsqueeze(LargestOrZero(Sum(Abs(a), {-1}), /*keepdim=*/true), -1);
  const Tensor halvings = Ceil(Log(Where(norm > 1, norm, 1)) / std::numbers::ln2);
  const Tensor small = a / Pow(2, halvings);
  const Tensor identity = IdentityLike(a);
  const Tensors series = Steps(kTaylorDegree, {identity}, [&](const Dim& step, const Tensors& sum) {
    return Tensors{identity + MatrixProduct(small, sum[0]) / (kTaylorDegree - step)};
  });
  const Tensors squared = Steps(LargestCount(halvings), series, [&](const Dim& step, const Tensors& power) {
    return Tensors{Where(halvings > step, MatrixProduct(power[0], power[0]), power[0])};
  });
  return AsComplexIf(IsComplex(given.dtype()), Cast(squared[0], self.dtype()));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::linalg_matrix_power", "aten::matrix_power"}, MatrixPower)
      .TakingComplex()
      .WithContiguousResult(false);
  registry.Add({"aten::linalg_matrix_exp", "aten::matrix_exp"}, MatrixExponential).TakingComplex();
}

}  // namespace tsonnx::symbolics::matrix_functions
