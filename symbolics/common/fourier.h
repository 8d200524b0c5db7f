#pragma once

#include <cstdint>

#include "symbolics/common/prelude.h"

// Discrete Fourier transforms over several axes. The input is first cut, or padded with zeros, to the signal's sizes.

namespace tsonnx::symbolics {

// In the order of the `normalization` argument of aten::_fft_c2c.
enum class Scaling : uint8_t { kNone, kByRootOfSize, kBySize };

struct Transform {
  Ints axes;   // none negative; the last is the one that a one-sided spectrum halves
  Dims sizes;  // of the whole signal
  Scaling scaling = Scaling::kNone;
  bool inverse = false;
};

Tensor Fourier(const Tensor& x, const Transform& transform);        // of a real or complex tensor
Tensor FourierOfReal(const Tensor& x, const Transform& transform);  // to a one-sided spectrum
Tensor FourierToReal(const Tensor& x, const Transform& transform);  // from a one-sided spectrum

// `x` divided by `size`, by its root, or not at all.
Tensor Scale(const Tensor& x, const Dim& size, Scaling scaling);

}  // namespace tsonnx::symbolics
