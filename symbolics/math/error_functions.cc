// The error function, the normal distribution, and their inverses.

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::error_functions {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;

Tensor ScaledErfc(const Tensor& x) {
  const Tensor mirrored = ScaledErfcOfNonNegative(Abs(x));
  return Where(x < 0, 2 * Exp(x * x) - mirrored, mirrored);
}

Tensor NormalCdf(const Tensor& x) { return Erfc(x / -sqrt2) * 0.5; }

Tensor LogNormalCdf(const Tensor& x) {
  const Tensor log_tail = Log(ScaledErfcOfNonNegative(Abs(x) / sqrt2) * 0.5) - x * 0.5 * x;
  return Where(x < 0, log_tail, Log1p(-Exp(log_tail)));
}

// For p in [0, 1]. Newton's method on log(erfc), which is concave, so that it descends from a start that is too high.
Tensor InverseErfc(const Tensor& p) {
  constexpr int kIterations = 6;
  const Tensor target = Log(p);
  const auto improve = [&](const Dim& /*index*/, const Tensors& guess) {
    const Tensor& z = guess.front();
    const Tensor scaled = ScaledErfcOfNonNegative(z);
    return Tensors{Abs(z + (Log(scaled) - z * z - target) * scaled * kHalfRootPi)};
  };
  return Where(Eq(p, 0), kInfinity, Loop(p.context(), kIterations, {Sqrt(0 - target)}, improve).front());
}

// `complement` is 1 - |y|, which the caller may know better than y tells. Near zero it has lost y, so a series is used.
Tensor InverseErf(const Tensor& y, const Tensor& complement) {
  const Tensor series = y * kHalfRootPi * (y * y * (pi / 12) + 1);
  return Where(Abs(y) > 3e-4, CopySign(InverseErfc(complement), y), series);
}

Tensor ErfInv(const Tensor& y) { return InverseErf(y, 1 - Abs(y)); }

Tensor NormalQuantile(const Tensor& p) { return InverseErf(p * 2 - 1, Minimum(p, 1 - p) * 2) * sqrt2; }

}  // namespace

void Register(Registry& registry) {
  AddFloating(registry, {"aten::erf", "aten::special_erf", "prims::erf"}, Elementwise(Erf));
  AddFloating(registry, {"aten::erfc", "aten::special_erfc", "prims::erfc"}, Formula(Erfc));
  AddFloating(registry, {"aten::special_erfcx", "prims::erfcx"}, Formula(ScaledErfc));
  AddFloating(registry, {"aten::erfinv", "aten::special_erfinv", "prims::erf_inv"}, Formula(ErfInv, kFloat64));
  AddFloating(registry, {"aten::special_ndtr"}, Formula(NormalCdf));
  AddFloating(registry, {"aten::special_log_ndtr"}, Formula(LogNormalCdf));
  AddFloating(registry, {"aten::special_ndtri", "prims::ndtri"}, Formula(NormalQuantile, kFloat64));
}

}  // namespace tsonnx::symbolics::error_functions
