#pragma once

#include <ATen/core/Tensor.h>

#include "lib/ir/tensor_data.h"

namespace tsonnx::aten {

// Shares the tensor's storage if it is contiguous and on the CPU. The result has the stored dtype: a complex tensor
// gains a last axis of 2, and a quantized one is its integers.
ir::TensorData FromAten(const at::Tensor& tensor);

inline ir::DType FromAten(at::ScalarType type) { return ir::FromTorchCode(static_cast<int64_t>(type)); }
inline at::ScalarType ToAten(ir::DType dtype) { return static_cast<at::ScalarType>(ir::TorchCode(dtype)); }

// Shares the data, so the result must never be written to.
at::Tensor ToAten(const ir::TensorData& data);

}  // namespace tsonnx::aten
