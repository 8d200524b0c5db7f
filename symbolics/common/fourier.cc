#include "symbolics/common/fourier.h"

#include "symbolics/common/complex_math.h"
#include "symbolics/common/movement.h"

namespace tsonnx::symbolics {
namespace {

// A signal as ONNX has it, with a last axis of 1 or 2.
Tensor ToSignal(const Tensor& x) {
  const Tensor signal = x.is_plain() ? Unsqueeze(x, -1) : x.stored();
  return Cast(signal, ComputeType(signal.dtype()));
}

// The inverse DFT divides by its length, which Finish takes into account. ONNX Runtime misreads a signal that has no
// batch axis, and infers the wrong shape from a `dft_length` that is not constant, so neither is emitted.
Tensor Dft(const Tensor& signal, int64_t axis, const Dim& size, bool inverse, bool onesided = false) {
  if (signal.rank() == 2) return Squeeze(Dft(Unsqueeze(signal, 0), 1, size, inverse, onesided), 0);
  // ONNX Runtime rounds 1 / size to float32, so a float64 inverse is the forward transform between conjugates.
  if (inverse && signal.dtype() == kFloat64) {
    const auto conjugate = [](const Tensor& x) { return x.size(-1) == 1 ? x : Conjugate(Tensor::Complex(x)).stored(); };
    return conjugate(Dft(conjugate(signal), axis, size, false, onesided)) / size;
  }
  const Dim kept = Min(signal.size(axis), size);
  const Tensor resized = PadAxis(Narrow(signal, axis, 0, kept), axis, 0, size - kept);
  return Emit(
      "DFT",
      {AssumeShape(resized, WithSize(signal.shape(), axis, size)), std::nullopt, IntTensor(signal.context(), axis)},
      {{"inverse", inverse}, {"onesided", onesided}});
}

Tensor AlongLeadingAxes(Tensor signal, const Transform& transform) {
  for (size_t i = 0; i + 1 < transform.axes.size(); ++i) {
    signal = Dft(signal, transform.axes[i], transform.sizes[i], transform.inverse);
  }
  return signal;
}

Tensor Finish(const Tensor& result, const Transform& transform, DType dtype) {
  const Dim size = ir::Product(transform.sizes);
  if (!transform.inverse) return Cast(Scale(result, size, transform.scaling), ir::StoredAs(dtype));
  if (transform.scaling == Scaling::kBySize) return Cast(result, ir::StoredAs(dtype));
  const Tensor factor = ScalarLike(result, size);
  return Cast(result * (transform.scaling == Scaling::kNone ? factor : Sqrt(factor)), ir::StoredAs(dtype));
}

}  // namespace

Tensor Scale(const Tensor& x, const Dim& size, Scaling scaling) {
  if (scaling == Scaling::kNone) return x;
  const Tensor divisor = ScalarLike(x, size);
  return x / (scaling == Scaling::kBySize ? divisor : Sqrt(divisor));
}

Tensor Fourier(const Tensor& x, const Transform& transform) {
  if (transform.axes.empty()) return Cast(x, ir::ComplexOf(ir::StoredAs(x.dtype())));
  const Tensor partial = AlongLeadingAxes(ToSignal(x), transform);
  const Tensor result = Dft(partial, transform.axes.back(), transform.sizes.back(), transform.inverse);
  return Tensor::Complex(Finish(result, transform, x.dtype()));
}

Tensor FourierOfReal(const Tensor& x, const Transform& transform) {
  // The inverse transform of a real signal is the conjugate of the forward one.
  Transform forward = transform;
  forward.inverse = false;
  const Tensor half = Dft(ToSignal(x), forward.axes.back(), forward.sizes.back(), false, /*onesided=*/true);
  const Tensor spectrum = Tensor::Complex(Finish(AlongLeadingAxes(half, forward), forward, x.dtype()));
  return transform.inverse ? Conjugate(spectrum) : spectrum;
}

// Each missing bin is the conjugate of a given one, so the signal is the real part of the transform of the given bins,
// with those that have a twin counted twice.
Tensor FourierToReal(const Tensor& x, const Transform& transform) {
  const int64_t axis = transform.axes.back();
  const Dim& size = transform.sizes.back();
  const Tensor half = AlongLeadingAxes(Slice(ToSignal(x), axis, 0, FloorDiv(size, 2) + 1), transform);
  const Tensor bin = IotaAlong(x.context(), half.size(axis), 0, half.rank() - axis);
  const Tensor has_twin = (bin > 0) & (bin * 2 < size);
  const Tensor result = Dft(half * (Cast(has_twin, half.dtype()) + 1), axis, size, transform.inverse);
  return Finish(Select(result, -1, 0), transform, x.dtype());
}

}  // namespace tsonnx::symbolics
