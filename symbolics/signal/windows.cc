#include <numbers>

#include "symbolics/common/bessel.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::windows {
namespace {

// A window's height at each position, which runs from 0 at its first sample to 1 at the end of its period.
using Profile = Tensor (*)(Call& call, const Tensor& position);

Symbolic Window(Profile profile) {
  return [profile](Call& call) -> Value {
    const Dim length = call.dim("window_length");
    const DType dtype = call.optional_dtype("dtype").value_or(DefaultDType(call));
    RaiseUnless(ir::IsFloating(dtype), "a window needs a floating point dtype, not ", dtype);
    RaiseUnless(Possibly(GreaterOrEqual(length, 0)), "window_length is negative: ", length);
    const Dim period = call.flag("periodic", true) ? length : length - 1;
    Tensor window = profile(call, Cast(Iota(call, length), ComputeType(dtype)) / Max(period, 1));
    if (Possibly(Equal(length, 1))) window = Where(Eq(IntTensor(call, length), 1), 1, window);
    return Cast(window, dtype);
  };
}

Tensor Harmonic(const Tensor& position, int order) { return Cos(position * (2 * std::numbers::pi * order)); }

Tensor Hann(Call& /*call*/, const Tensor& position) { return 0.5 - 0.5 * Harmonic(position, 1); }

Tensor Hamming(Call& call, const Tensor& position) {
  return call.scalar("alpha", 0.54) - call.scalar("beta", 0.46) * Harmonic(position, 1);
}

Tensor Blackman(Call& /*call*/, const Tensor& position) {
  return 0.08 * Harmonic(position, 2) - 0.5 * Harmonic(position, 1) + 0.42;
}

Tensor Bartlett(Call& /*call*/, const Tensor& position) { return 1 - Abs(2 * position - 1); }

Tensor Kaiser(Call& call, const Tensor& position) {
  const Tensor beta = call.scalar("beta", 12.0).ToTensor(call, kFloat64);
  return BesselI(0, 2 * beta * Cast(Sqrt(position * (1 - position)), kFloat64)) / BesselI(0, beta);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::hann_window", "aten::hann_window.periodic"}, Window(Hann));
  registry.Add({"aten::hamming_window", "aten::hamming_window.periodic", "aten::hamming_window.periodic_alpha",
                "aten::hamming_window.periodic_alpha_beta"},
               Window(Hamming));
  registry.Add({"aten::blackman_window", "aten::blackman_window.periodic"}, Window(Blackman));
  registry.Add({"aten::bartlett_window", "aten::bartlett_window.periodic"}, Window(Bartlett));
  registry.Add({"aten::kaiser_window", "aten::kaiser_window.periodic", "aten::kaiser_window.beta"}, Window(Kaiser));
}

}  // namespace tsonnx::symbolics::windows
