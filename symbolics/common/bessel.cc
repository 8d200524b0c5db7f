#include "symbolics/common/bessel.h"

#include <cmath>
#include <vector>

#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics {
namespace {

using std::numbers::pi;

constexpr double kAsymptoticFrom = 14;
constexpr int kSeriesTerms = 32;
constexpr int kAsymptoticTerms = 22;
constexpr double kIntegralFrom = 2;

// The variable of a series is divided by this. Otherwise its last coefficients are so small that ONNX Runtime, which
// tests them as float32, drops them as zeros.
constexpr double kScale = 16;

// kScale^k / (k! Gamma(k + order + 1))
std::vector<double> SeriesCoefficients(double order) {
  std::vector<double> coefficients = {1 / std::tgamma(order + 1)};
  for (int k = 1; k < kSeriesTerms; ++k) coefficients.push_back(coefficients.back() * kScale / (k * (k + order)));
  return coefficients;
}

// The same, times digamma(k + 1) + digamma(k + order + 1): the series that the second kind adds. For orders 0 and 1.
std::vector<double> DigammaCoefficients(int order) {
  std::vector<double> coefficients = SeriesCoefficients(order);
  double digammas = order - 2 * std::numbers::egamma;
  for (int k = 0; k < kSeriesTerms; ++k) {
    coefficients[k] *= digammas;
    digammas += 1.0 / (k + 1) + 1.0 / (k + order + 1);
  }
  return coefficients;
}

enum class Kind : uint8_t { kOrdinary, kModified };

// For orders 0 and 1.
Tensor Series(Kind kind, int order, const Tensor& x, const std::vector<double>& coefficients) {
  const Tensor sum = Polynomial(x * x * ((kind == Kind::kOrdinary ? -0.25 : 0.25) / kScale), coefficients);
  return order == 0 ? sum : sum * x * 0.5;
}

// The even and the odd terms of Hankel's expansion. The modified functions do not alternate their signs.
struct Hankel {
  Tensor even;
  Tensor odd;
};

Hankel HankelSums(Kind kind, double order, const Tensor& x) {
  std::vector<double> even;
  std::vector<double> odd;
  double term = 1;
  for (int k = 0; k < kAsymptoticTerms; ++k) {
    (k % 2 == 0 ? even : odd).push_back(term);
    term *= (4 * order * order - std::pow(2 * k + 1, 2)) / (8 * (k + 1));
  }
  const Tensor variable = (kind == Kind::kOrdinary ? -1 : 1) / (x * x);
  return {.even = Polynomial(variable, even), .odd = Polynomial(variable, odd) / x};
}

// J for large x, or with a quarter turn of lag Y.
Tensor Wave(double order, const Tensor& x, double lag) {
  const auto [even, odd] = HankelSums(Kind::kOrdinary, order, x);
  const double phase = order * pi / 2 + pi / 4 + lag;
  return Sqrt((2 / pi) / x) * (even * Sin(x + (pi / 2 - phase)) - odd * Sin(x - phase));
}

// exp(x) K(x) is an integral of exp(-u^2) times a smooth function, on which the trapezoid rule is exact to rounding.
Tensor ScaledKByIntegral(double order, const Tensor& x) {
  constexpr double kStep = 0.3;
  constexpr int kNodesEachSide = 20;
  const Tensor u = Cast(Iota(x.context(), 2 * kNodesEachSide + 1) - kNodesEachSide, x.dtype()) * kStep;
  const Tensor width = Sqrt(x * 2);
  const Tensor v = u / Unsqueeze(width, -1);
  const Tensor root = Sqrt(v * v + 1);
  const Tensor smooth = order == 0 ? Reciprocal(root) : Pow(v + root, 2 * order) / root;
  return Sum(smooth * (Exp(-(u * u)) * kStep), {-1}) / width;
}

// Order 0 is even and order 1 is odd.
Tensor WithParity(int order, const Tensor& x, const Tensor& of_magnitude) {
  return order == 0 ? of_magnitude : of_magnitude * Emit("Sign", {x});
}

// -pi/2 times Y, or K of order 0, or -K of order 1; all but the pole of order 1.
Tensor SecondKindSeries(Kind kind, int order, const Tensor& x) {
  return Series(kind, order, x, DigammaCoefficients(order)) * 0.5 -
         Log(x * 0.5) * Series(kind, order, x, SeriesCoefficients(order));
}

}  // namespace

Tensor BesselJ(int order, const Tensor& x) {
  const Tensor size = Abs(x);
  return Where(size > kAsymptoticFrom, WithParity(order, x, Wave(order, size, 0)),
               Series(Kind::kOrdinary, order, x, SeriesCoefficients(order)));
}

Tensor BesselY(int order, const Tensor& x) {
  const Tensor series = SecondKindSeries(Kind::kOrdinary, order, x);
  const Tensor near = (order == 0 ? series : series + Reciprocal(x)) * (-2 / pi);
  return Where(x > kAsymptoticFrom, Wave(order, x, pi / 2), Where(Eq(x, 0), -kInfinity, near));
}

Tensor ScaledBesselI(int order, const Tensor& x) {
  const Tensor size = Abs(x);
  const auto [even, odd] = HankelSums(Kind::kModified, order, size);
  return Where(size > kAsymptoticFrom, WithParity(order, x, (even - odd) / Sqrt(size * (2 * pi))),
               Series(Kind::kModified, order, x, SeriesCoefficients(order)) * Exp(-size));
}

Tensor BesselI(int order, const Tensor& x) { return ScaledBesselI(order, x) * Exp(Abs(x)); }

Tensor ScaledBesselK(int order, const Tensor& x) {
  const Tensor series = SecondKindSeries(Kind::kModified, order, x);
  const Tensor near = (order == 0 ? series : Reciprocal(x) - series) * Exp(x);
  return Where(x > kIntegralFrom, ScaledKByIntegral(order, x), Where(Eq(x, 0), kInfinity, near));
}

Tensor BesselK(int order, const Tensor& x) { return ScaledBesselK(order, x) * Exp(-x); }

// Ai is a Bessel function of order 1/3 in zeta = 2/3 |x|^1.5.
Tensor AiryAi(const Tensor& x) {
  constexpr double kThird = 1.0 / 3;
  const Tensor root = Sqrt(Abs(x) / 3);
  const Tensor zeta = Abs(x) * root * (2 / std::numbers::sqrt3);
  const Tensor cube = x * x * x / (9 * kScale);
  const Tensor near = Polynomial(cube, SeriesCoefficients(-kThird)) / std::cbrt(9.0) -
                      x * Polynomial(cube, SeriesCoefficients(kThird)) / std::cbrt(81.0);
  const Tensor decaying = root / pi * ScaledKByIntegral(kThird, zeta) * Exp(-zeta);
  const Tensor oscillating = root * Wave(kThird, zeta, -pi / 6);
  return Where(x > 0, Where(zeta > kIntegralFrom, decaying, near), Where(zeta > kAsymptoticFrom, oscillating, near));
}

}  // namespace tsonnx::symbolics
