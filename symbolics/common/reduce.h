#pragma once

#include <cstdint>

#include "symbolics/common/prelude.h"

// Reductions with PyTorch's results for NaN and for empty axes. As for Reduce, no axes means no reduction.

namespace tsonnx::symbolics {

// The arguments that most reductions share.
struct Reduction {
  Tensor self;
  Ints axes;
  bool keepdim = false;
};
// Reads `self`, `dim` and `keepdim`. No axes stand for all of them.
Reduction ReadReduction(Call& call);
// Reads `inp` and `dims`, of which only None stands for all axes.
Reduction ReadPrimitiveReduction(Call& call);

// For sums and products: converts to the `dtype` argument if there is one, and otherwise integers to int64.
Tensor ToAccumulate(Call& call, const Tensor& x);

Dim CountAlong(const Tensor& x, const Ints& axes);

// A runtime adds one element after another, so a float32 sum of millions is off by percents, where PyTorch's is not.
// This gives `x` in float64 unless its sum over the axes is provably short.
Tensor WideUnlessShort(const Tensor& x, const Ints& axes);
// Whether to pay that for a plain sum or mean, which networks are full of: a dynamic count only if it spans the batch.
bool IsLongSum(const Tensor& x, const Ints& axes);

Tensor Average(const Tensor& x, const Ints& axes, bool keepdim = false);  // NaN where there is nothing to average
Tensor VectorNorm(const Tensor& x, double order, const Ints& axes, bool keepdim = false);
Tensor LogSumExp(const Tensor& x, const Ints& axes, bool keepdim = false);

enum class Extreme : uint8_t { kMin, kMax };

// A NaN is more extreme than any number, and the first of equals wins.
Tensor Extremum(Extreme which, const Tensor& x, const Ints& axes, bool keepdim = false);
Tensor ArgExtremum(Extreme which, const Tensor& x, int64_t axis, bool keepdim = false);

// The largest finite element, rounded up, or 0: a loop runs for as long as its slowest element needs.
Dim LargestCount(const Tensor& counts);

}  // namespace tsonnx::symbolics
