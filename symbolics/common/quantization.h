#pragma once

#include <optional>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

// One scale and zero point for a whole tensor of `dtype`, which may be quantized or the integers that store it.
Quantization PerTensor(Context& context, const Scalar& scale, const Scalar& zero_point, DType dtype);
// That of a tensor which must be quantized, and per tensor.
const Quantization& PerTensorQuantizationOf(const Tensor& x);
// What the call's arguments ask for its result, in the dtype of `like`.
Quantization OutputQuantization(Call& call, const Tensor& like);
// The one that PyTorch chooses to map [-below, above] to [lowest, highest]. Its zero point is whole, but still float32.
Quantization Spanning(const Tensor& below, const Tensor& above, double lowest, double highest);
// The one that spans `x` and 0. `reduce_range` leaves the highest bit unused.
Quantization DynamicQuantization(const Tensor& x, DType dtype, bool reduce_range);

// A scale or zero point, shaped to broadcast against a tensor of this rank.
Tensor AlongChannels(const Tensor& parameter, const std::optional<int64_t>& axis, int64_t rank);

// To the dtype of the zero point; to quint8 if that is floating, as for an embedding table.
Tensor Quantize(const Tensor& x, const Quantization& quantization);
// Quantizes the result of an operator such as quantized::add, after a ReLU if its name has one: quantized::add_relu.
Tensor QuantizeResult(Call& call, const Tensor& x, const Quantization& quantization);
// To float32; a plain tensor is only converted.
Tensor Dequantize(const Tensor& x);

// A linear layer on the integers of a quantized weight and of a float `x` that is quantized on the spot.
Tensor DynamicLinear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias, bool reduce_range);

}  // namespace tsonnx::symbolics
