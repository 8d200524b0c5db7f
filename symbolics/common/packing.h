#pragma once

#include "symbolics/common/prelude.h"

// Packed sequences. The packed tensors are computed for real, so any operator on them is right. They also carry notes
// of their padded form, which is all that a recurrent layer needs: mostly, the packed tensors are never read.

namespace tsonnx::symbolics {

// Where the rows of a packed sequence lie in its padded form.
struct Packing : Note {
  // `sorted_lengths` is int64[batch] and `longest` is its first element.
  Packing(Tensor sorted_lengths, Dim longest);

  // That of a packed sequence's second tensor.
  static Packing Of(const Tensor& batch_sizes);

  Tensor BatchSizes() const;
  // [steps, batch, ...] to [rows, ...]. `zero_padded` says that `padded` is 0 past each length.
  Tensor Pack(const Tensor& padded, bool zero_padded) const;
  // [rows, ...] to [steps, batch, ...]. Without `padding`, what lies past each length is arbitrary.
  Tensor Unpack(const Tensor& rows, const std::optional<Scalar>& padding) const;

  Tensor lengths;
  Dim steps;
  Tensor present;    // bool[steps, batch]
  Tensor positions;  // int64[rows, 2]: the step and the sequence of each row
};

}  // namespace tsonnx::symbolics
