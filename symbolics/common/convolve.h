#pragma once

#include <cstdint>
#include <optional>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

// Each list has an entry for every spatial axis, or one for them all.
struct Convolution {
  Ints stride = {1};
  Ints padding = {0};
  Ints dilation = {1};
  int64_t groups = 1;
  bool transposed = false;
  Ints output_padding = {0};  // only if transposed
};

// aten::convolution on plain tensors of one dtype. `x` may lack its batch axis.
Tensor Convolve(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias, const Convolution& settings);

}  // namespace tsonnx::symbolics
