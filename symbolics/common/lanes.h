#pragma once

#include <cstdint>
#include <functional>

#include "symbolics/common/prelude.h"

// Operators that work on each lane of a tensor, which is the run of elements along one axis.

namespace tsonnx::symbolics {

// The `self`, `dim` and `keepdim` of a call. A 0-d tensor is one lane, and so is any tensor when there is no `dim`.
class Lanes {
 public:
  explicit Lanes(Call& call);

  const Tensor& tensor() const { return tensor_; }  // of rank 1 or more
  int64_t axis() const { return axis_; }
  Dim length() const { return tensor_.size(axis_); }
  bool drops_axis() const { return !keepdim_; }

  Dims ReducedShape() const;

  // These give a result the shape that PyTorch does.
  Tensor Mapped(const Tensor& lanes) const;      // from whole lanes
  Tensor Reduced(const Tensor& one_each) const;  // from lanes of length 1

 private:
  Tensor original_;
  bool flattened_;
  bool keepdim_;
  Tensor tensor_;
  int64_t axis_;
};

struct Picked {
  Tensor values;
  Tensor indices;
};

// The first `count` of each lane in sorted order. The sort is stable, and NaN is larger than any number.
Picked TopK(const Tensor& x, int64_t axis, const Dim& count, bool descending);
inline Picked Sorted(const Tensor& x, int64_t axis) { return TopK(x, axis, x.size(axis), false); }

// The running totals of tensors of one shape under an associative operation, in a logarithmic number of steps.
Tensors PrefixScan(const Tensors& elements, int64_t axis,
                   const std::function<Tensors(const Tensors& earlier, const Tensors& later)>& combine);

// Where each value belongs among sorted boundaries: before equal ones, or with `right` after them. The boundaries are
// one lane for all values, or one along the last axis for each lane of values.
Tensor SearchSorted(const Tensor& boundaries, const Tensor& values, bool right);

}  // namespace tsonnx::symbolics
