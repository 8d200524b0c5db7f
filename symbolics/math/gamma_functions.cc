// The gamma function's family. Each is shifted by its recurrence to where its asymptotic series is exact in float64.

#include <array>
#include <cmath>
#include <vector>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::gamma_functions {
namespace {

using std::numbers::pi;

constexpr int kShift = 10;
constexpr std::array kBernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6};  // B2, B4...

// The sum of B_2k / divisor(2k) / x^(2k - 2).
Tensor BernoulliSeries(const Tensor& x, double (*divisor)(double)) {
  std::vector<double> coefficients;
  for (size_t k = 1; k <= kBernoulli.size(); ++k) {
    coefficients.push_back(kBernoulli[k - 1] / divisor(2 * static_cast<double>(k)));
  }
  return Polynomial(Reciprocal(x * x), coefficients);
}

// x, x + 1, ... x + kShift - 1 on a new last axis. Subtracting keeps the sign of a zero.
Tensor Ladder(const Tensor& x) { return Unsqueeze(x, -1) - Cast(-Iota(x.context(), kShift), x.dtype()); }

Tensor LogGammaOfPositive(const Tensor& x) {
  const Tensor z = x + kShift;
  const Tensor stirling = (z - 0.5) * (Log(z) - 1) + (std::log(2 * pi) - 1) / 2 +
                          BernoulliSeries(z, [](double n) { return n * (n - 1); }) / z;
  return stirling - Sum(Log(Ladder(x)), {-1});
}

Tensor LogGamma(const Tensor& x) {
  const Tensor mirrored = LogGammaOfPositive(Abs(x));
  const Tensor reflected = std::log(pi) - Log(Abs(x * Sin((x - Round(x)) * pi))) - mirrored;
  return Where(IsInf(x), kInfinity, Where(x < 0, reflected, mirrored));
}

Tensor Digamma(const Tensor& x) {
  const Tensor negative = x < 0;
  const Tensor positive = Where(negative, 1 - x, x);
  const Tensor z = positive + kShift;
  const Tensor asymptotic = Log(z) - 0.5 / z - BernoulliSeries(z, [](double n) { return n; }) / (z * z);
  const Tensor shifted = asymptotic - Sum(Reciprocal(Ladder(positive)), {-1});
  const Tensor angle = (x - Round(x)) * pi;
  const Tensor reflection = Where(Eq(angle, 0), kNaN, Sin(angle + pi / 2) / Sin(angle) * pi);
  return Where(negative, shifted - reflection, shifted);
}

// Hurwitz's zeta function, by the Euler-Maclaurin formula.
Tensor Zeta(const Tensor& s, const Tensor& q) {
  const Tensor pole = (q <= 0) & Eq(q, Floor(q));
  const Dim terms = LargestCount(Where(pole, 0, -q)) + 2 * kShift;
  const Tensor zeros = Full(s.context(), ir::BroadcastShapes(s.shape(), q.shape()), 0, s.dtype());
  const auto add_term = [&](const Dim& k, const Tensors& sum) { return Tensors{sum.front() + Pow(q + k, -s)}; };
  const Tensor head = Loop(s.context(), terms, {zeros}, add_term).front();

  const Tensor w = q + terms;
  const Tensor power = Pow(w, -s);
  Tensor factor = s / (w * 2);
  Tensor tail = w / (s - 1) + 0.5;
  for (int k = 1; k <= std::ssize(kBernoulli); ++k) {
    tail = tail + factor * kBernoulli[k - 1];
    factor = factor * (s + (2 * k - 1)) * (s + 2 * k) / (w * w * ((2 * k + 1) * (2 * k + 2)));
  }
  const Tensor sum = head + Where(Eq(power, 0), 0, power * tail);
  return Where(s < 1, kNaN, Where(Eq(s, 1) | pole, kInfinity, sum));
}

Symbolic WithOrder(std::string_view name, Tensor (*function)(int64_t order, const Tensor& x)) {
  return [=](Call& call) {
    const Tensor self = call.tensor("self");
    return Cast(function(call.integer(name), Cast(self, kFloat64)), self.dtype());
  };
}

Tensor Polygamma(int64_t n, const Tensor& x) {
  RaiseUnless(n >= 0, "polygamma(n, x) does not support negative n");
  if (n == 0) return Digamma(x);
  const auto order = static_cast<double>(n + 1);
  return Zeta(ScalarLike(x, order), x) * (std::tgamma(order) * (n % 2 == 1 ? 1 : -1));
}

Tensor MultivariateLogGamma(int64_t p, const Tensor& x) {
  RaiseUnless(p >= 1, "p has to be greater than or equal to 1");
  const Tensor halves = Cast(Iota(x.context(), p), x.dtype()) * 0.5;
  return Sum(LogGamma(Unsqueeze(x, -1) - halves), {-1}) + static_cast<double>(p * (p - 1)) * std::log(pi) / 4;
}

enum class Tail : uint8_t { kLower, kUpper };

// The smaller tail is computed and the other follows: the lower by its series, the upper by its continued fraction,
// both from the far end. For a huge shape these take too long, and the cube root is as good as normal.
Tensor IncompleteGamma(Tail wanted, const Tensor& a, const Tensor& x) {
  constexpr double kHugeShape = 1e7;
  constexpr int kTermsForSmallShapes = 100;
  const Tensor huge = a > kHugeShape;
  const Dim terms = LargestCount(Where(huge, 0, Sqrt(a) * 9)) + kTermsForSmallShapes;
  const Tensor excess = x - a;
  const Tensors sums =
      Loop(a.context(), terms, {FullLike(excess, 1), FullLike(excess, 0)}, [&](const Dim& index, const Tensors& inner) {
        const Tensor k = ScalarLike(a, terms - index);
        return Tensors{inner[0] * x / (a + k) + 1, k * (k - a) / (excess + (k * 2 + 1) - inner[1])};
      });
  const Tensor density = Exp(a * Log(x) - x - LogGammaOfPositive(a));
  const Tensor is_lower = (excess < 1) | IsInf(a) | Eq(x, 0);
  const Tensor expanded = density * Where(is_lower, sums[0] / a, Reciprocal(excess + 1 - sums[1]));
  const Tensor score = (Pow(x / a, 1.0 / 3) - 1 + Reciprocal(a * 9)) * Sqrt(a * 4.5);
  const Tensor normal = Erfc(Where(is_lower, -score, score)) * 0.5;
  const Tensor tail = Where((IsInf(a) ^ IsInf(x)) | Eq(x, 0), 0, Where(huge, normal, expanded));
  const Tensor result = Where(wanted == Tail::kLower ? is_lower : !is_lower, tail, 1 - tail);
  const Tensor at_zero = Where(x > 0, ScalarLike(a, wanted == Tail::kLower ? 1 : 0), kNaN);
  return Where((a < 0) | (x < 0), kNaN, Where(Eq(a, 0), at_zero, result));
}

Tensor LowerGamma(const Tensor& a, const Tensor& x) { return IncompleteGamma(Tail::kLower, a, x); }
Tensor UpperGamma(const Tensor& a, const Tensor& x) { return IncompleteGamma(Tail::kUpper, a, x); }

}  // namespace

void Register(Registry& registry) {
  AddFloating(registry, {"aten::lgamma", "aten::special_gammaln", "prims::lgamma"}, Formula(LogGamma, kFloat64));
  AddFloating(registry, {"aten::mvlgamma", "aten::special_multigammaln"}, WithOrder("p", MultivariateLogGamma));
  AddFloating(registry, {"aten::digamma", "aten::special_digamma", "aten::special_psi", "prims::digamma"},
              Formula(Digamma, kFloat64));
  AddFloating(registry, {"aten::polygamma", "aten::special_polygamma"}, WithOrder("n", Polygamma));
  AddFloating(
      registry,
      {"aten::special_zeta", "aten::special_zeta.self_scalar", "aten::special_zeta.other_scalar", "prims::zeta"},
      Formula(Zeta, kFloat64));
  AddFloating(registry, {"aten::igamma", "aten::special_gammainc", "prims::igamma"}, Formula(LowerGamma, kFloat64));
  AddFloating(registry, {"aten::igammac", "aten::special_gammaincc", "prims::igammac"}, Formula(UpperGamma, kFloat64));
}

}  // namespace tsonnx::symbolics::gamma_functions
