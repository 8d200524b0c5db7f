#pragma once

#include <cstdint>
#include <vector>

#include "symbolics/common/prelude.h"

// Pooling from first principles, for whatever ONNX's pooling operators cannot do: uneven windows, run-time kernels,
// integers and doubles. A window is a box, so the last axes are pooled one at a time.

namespace tsonnx::symbolics {

// The windows along one axis. Window i holds first[i], first[i] + step, ... last[i].
struct Bins {
  Tensor first;  // int64[windows]
  Tensor last;
  Dim widest;  // no window has more elements
  int64_t step = 1;

  Tensor Sizes() const { return last - first + 1; }  // for a step of 1
};

struct Maxima {
  Tensor values;
  Tensor indices;  // into the pooled axes, flattened
};

// As in PyTorch, the first of equal maxima wins, and the last NaN wins over everything.
Maxima MaxOverBins(const Tensor& x, const std::vector<Bins>& axes);

// The sum of each window, divided by `divisor`: an int64 tensor that broadcasts against the result.
Tensor AverageOverBins(const Tensor& x, const std::vector<Bins>& axes, const Tensor& divisor);

// The outer product of one vector for each axis.
Tensor Volumes(const Tensors& sides);

}  // namespace tsonnx::symbolics
