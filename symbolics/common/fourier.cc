#include "symbolics/common/fourier.h"

#include <algorithm>
#include <bit>

#include "symbolics/common/complex_math.h"

namespace tsonnx::symbolics {
namespace {

// A signal as ONNX has it, with a last axis of 1 or 2. For sizes other than powers of two, ONNX Runtime's float32 DFT
// loses precision in proportion to the size (3% at 16,000), so those are computed in float64.
Tensor ToSignal(const Tensor& x, const Transform& transform) {
  const bool accurate = std::ranges::all_of(transform.sizes, [](const Dim& size) {
    return std::has_single_bit(static_cast<uint64_t>(size.known().value_or(0)));
  });
  const Tensor signal = x.is_plain() ? Unsqueeze(x, -1) : x.stored();
  return Cast(signal, accurate ? ComputeType(signal.dtype()) : kFloat64);
}

// The inverse DFT divides by its length, which Finish takes into account.
Tensor Dft(const Tensor& signal, int64_t axis, const Dim& size, bool inverse, bool onesided = false) {
  // ONNX Runtime misreads a signal that has no batch axis.
  if (signal.rank() == 2) return Squeeze(Dft(Unsqueeze(signal, 0), 1, size, inverse, onesided), 0);
  Context& context = signal.context();
  Dims shape = signal.shape();
  const std::optional<Tensor> length = shape[axis] == size ? std::nullopt : std::optional(IntTensor(context, size));
  shape[axis] = onesided ? FloorDiv(size, 2) + 1 : size;
  shape.back() = 2;
  return AssumeShape(
      Emit("DFT", {signal, length, IntTensor(context, axis)}, {{"inverse", inverse}, {"onesided", onesided}}), shape);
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
  const Tensor partial = AlongLeadingAxes(ToSignal(x, transform), transform);
  const Tensor result = Dft(partial, transform.axes.back(), transform.sizes.back(), transform.inverse);
  return Tensor::Complex(Finish(result, transform, x.dtype()));
}

Tensor FourierOfReal(const Tensor& x, const Transform& transform) {
  // The inverse transform of a real signal is the conjugate of the forward one.
  Transform forward = transform;
  forward.inverse = false;
  const Tensor half = Dft(ToSignal(x, forward), forward.axes.back(), forward.sizes.back(), false, /*onesided=*/true);
  const Tensor spectrum = Tensor::Complex(Finish(AlongLeadingAxes(half, forward), forward, x.dtype()));
  return transform.inverse ? Conjugate(spectrum) : spectrum;
}

// Each missing bin is the conjugate of a given one, so the signal is the real part of the transform of the given bins,
// with those that have a twin counted twice.
Tensor FourierToReal(const Tensor& x, const Transform& transform) {
  const int64_t axis = transform.axes.back();
  const Dim& size = transform.sizes.back();
  const Tensor half = AlongLeadingAxes(Slice(ToSignal(x, transform), axis, 0, FloorDiv(size, 2) + 1), transform);
  const Tensor bin = IotaAlong(x.context(), half.size(axis), 0, half.rank() - axis);
  const Tensor has_twin = (bin > 0) & (bin * 2 < size);
  const Tensor result = Dft(half * (Cast(has_twin, half.dtype()) + 1), axis, size, transform.inverse);
  return Finish(Select(result, -1, 0), transform, x.dtype());
}

}  // namespace tsonnx::symbolics
