#pragma once

#include <utility>

#include "symbolics/common/prelude.h"

// The arguments that the gathering and the scattering operators share, checked as PyTorch checks them.

namespace tsonnx::symbolics {

// `index`, which must be int32 or int64, as int64.
Tensor AsIndices(const Tensor& index);

// The argument `index`, of at most one axis, as a vector.
Tensor IndexVector(Call& call);

// Whether an index with an element for each of the result's must be empty: only then may its shape not fit `x`.
bool MustBeEmpty(const Tensor& index, const Tensor& x);

// The arguments `self` and `mask`, broadcast against each other.
std::pair<Tensor, Tensor> BroadcastWithMask(Call& call);

// The two indices of each pair i < j below `count`, in the order of pdist.
Tensors Pairs(Context& context, const Dim& count);

}  // namespace tsonnx::symbolics
