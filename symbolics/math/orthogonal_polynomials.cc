// The classical orthogonal polynomials, each by its three-term recurrence. The degree may differ between elements.

#include <functional>
#include <string>
#include <utility>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::orthogonal_polynomials {
namespace {

// The polynomial of degree k + 1, from those of degrees k and k - 1.
using Recurrence = Tensor (*)(const Tensor& x, const Tensor& k, const Tensor& current, const Tensor& previous);

// The polynomial of degree 0 is 1, and those of negative degree are 0.
Tensor Evaluate(const Tensor& x, const Tensor& n, const Tensor& of_degree_one, Recurrence next) {
  const Dims shape = ir::BroadcastShapes(x.shape(), n.shape());
  const Tensor degree = Where(IsFinite(n), Trunc(n), -1);
  const Tensors first = {Expand(of_degree_one, shape), Full(x.context(), shape, 1, x.dtype())};
  const Tensors last = Loop(x.context(), LargestCount(degree - 1), first, [&](const Dim& index, const Tensors& pair) {
    const Tensor k = ScalarLike(x, index + 1);
    return Tensors{Where(k < degree, next(x, k, pair[0], pair[1]), pair[0]), pair[0]};
  });
  return Where(degree > 0, last.front(), Cast(Eq(degree, 0), x.dtype()));
}

Tensor NextChebyshev(const Tensor& x, const Tensor& /*k*/, const Tensor& current, const Tensor& previous) {
  return x * 2 * current - previous;
}

// The four kinds differ only at degree 1, where they are slope * x + offset.
BinaryFunction Chebyshev(double slope, double offset) {
  return [=](const Tensor& x, const Tensor& n) { return Evaluate(x, n, x * slope + offset, NextChebyshev); };
}

BinaryFunction Shifted(BinaryFunction polynomial) {
  return [polynomial = std::move(polynomial)](const Tensor& x, const Tensor& n) { return polynomial(x * 2 - 1, n); };
}

// PyTorch gives NaN beyond the degree at which the values overflow.
Tensor Hermite(const Tensor& x, const Tensor& n, const Tensor& of_degree_one, Recurrence next) {
  const Tensor too_high = IsFinite(n) & (Trunc(n) > (x.dtype() == kFloat64 ? 512 : 128));
  return Where(too_high, kNaN, Evaluate(x, Where(too_high, 0, n), of_degree_one, next));
}

Tensor NextHermite(const Tensor& x, const Tensor& k, const Tensor& current, const Tensor& previous) {
  return x * current - k * previous;
}

Tensor ProbabilistsHermite(const Tensor& x, const Tensor& n) { return Hermite(x, n, x, NextHermite); }

Tensor PhysicistsHermite(const Tensor& x, const Tensor& n) {
  return Hermite(x, n, x * 2, [](const Tensor& at, const Tensor& k, const Tensor& current, const Tensor& previous) {
    return NextHermite(at * 2, k * 2, current, previous);
  });
}

Tensor NextLaguerre(const Tensor& x, const Tensor& k, const Tensor& current, const Tensor& previous) {
  return ((k * 2 + (1 - x)) * current - k * previous) / (k + 1);
}

Tensor NextLegendre(const Tensor& x, const Tensor& k, const Tensor& current, const Tensor& previous) {
  return ((k * 2 + 1) * x * current - k * previous) / (k + 1);
}

Tensor Laguerre(const Tensor& x, const Tensor& n) { return Evaluate(x, n, 1 - x, NextLaguerre); }
Tensor Legendre(const Tensor& x, const Tensor& n) { return Evaluate(x, n, x, NextLegendre); }

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](std::string_view name, BinaryFunction polynomial) {
    const std::string key = absl::StrCat("aten::special_", name);
    registry.Add({key, key + ".x_scalar", key + ".n_scalar"}, Formula(std::move(polynomial)))
        .Promoting(Promote::kToFloat, {"x", "n"});
  };
  add("chebyshev_polynomial_t", Chebyshev(1, 0));
  add("chebyshev_polynomial_u", Chebyshev(2, 0));
  add("chebyshev_polynomial_v", Chebyshev(2, -1));
  add("chebyshev_polynomial_w", Chebyshev(2, 1));
  add("shifted_chebyshev_polynomial_t", Shifted(Chebyshev(1, 0)));
  add("shifted_chebyshev_polynomial_u", Shifted(Chebyshev(2, 0)));
  add("shifted_chebyshev_polynomial_v", Shifted(Chebyshev(2, -1)));
  add("shifted_chebyshev_polynomial_w", Shifted(Chebyshev(2, 1)));
  add("hermite_polynomial_h", PhysicistsHermite);
  add("hermite_polynomial_he", ProbabilistsHermite);
  add("laguerre_polynomial_l", Laguerre);
  add("legendre_polynomial_p", Legendre);
}

}  // namespace tsonnx::symbolics::orthogonal_polynomials
