#pragma once

#include <cstdint>
#include <functional>

#include "symbolics/common/prelude.h"

// Tensors laid out as [batch, channels, spatial axes...].

namespace tsonnx::symbolics {

Dims LastSizes(const Tensor& x, int64_t count);
Dims WithLastSizes(const Tensor& x, int64_t count, const Dims& replacement);

// Applies `layer` to `x`, which has `spatial` axes after its channels and may lack the batch axis.
Tensor Batched(const Tensor& x, int64_t spatial, const std::function<Tensor(const Tensor&)>& layer);

// Pads the last axes with zeros.
Tensor PadLastAxes(const Tensor& x, const Dims& before, const Dims& after);

// Every window that fits into the last axes: [..., sizes...] becomes [..., kernel..., windows...].
Tensor Patches(const Tensor& x, const Dims& kernel, const Ints& stride, const Ints& dilation);

// Whether runtimes have convolution, pooling and resizing kernels that are exact enough for this dtype.
constexpr bool HasImageKernels(DType dtype) { return ComputeType(dtype) == kFloat32; }

}  // namespace tsonnx::symbolics
