#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

// torch.matmul of tensors of one dtype, real or complex. Unlike a bare MatMul node, it is right for empty operands.
Tensor MatrixProduct(const Tensor& a, const Tensor& b);

// x @ weight.T + bias, on tensors of one dtype: Gemm for a matrix, MatMul and Add for any other rank.
Tensor Linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = std::nullopt);

// [batch..., rows..., summed...] times [batch..., summed..., columns...] is [batch..., rows..., columns...]. The counts
// say how many axes there are of two kinds; in those, a size of 1 broadcasts.
Tensor ContractLastWithFirst(const Tensor& a, const Tensor& b, int64_t batch, int64_t summed);

inline bool MayBeEmpty(const Tensor& x) { return ir::MayBeEmpty(x.shape()); }

template <typename List>
List Joined(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Extends to complex operands a `product` of real ones that is linear in each.
Tensor Multilinear(Tensors operands, const std::function<Tensor(const Tensors&)>& product);

}  // namespace tsonnx::symbolics
