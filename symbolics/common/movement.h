#pragma once

#include <string_view>

#include "symbolics/common/prelude.h"

// Ways of moving elements about that are a step above single ONNX operators. Axes here are in [0, rank).

namespace tsonnx::symbolics {

// `list` with its entries in [begin, end) replaced.
Dims Spliced(Dims list, int64_t begin, int64_t end, const Dims& replacement);
Dims WithSize(Dims shape, int64_t axis, const Dim& size);
Ints InversePermutation(const Ints& order);
// `axes`, then the other axes in order.
Ints AxesFirst(const Ints& axes, int64_t rank);
Ints AxesLast(const Ints& axes, int64_t rank);

Dim IsNegative(const Dim& value);                  // 1 or 0
Dim WrapIndex(const Dim& index, const Dim& size);  // an index that may count from the end, counted from the start

// The axes in [begin, end) as one.
Tensor MergeAxes(const Tensor& x, int64_t begin, int64_t end);
// As `expand` and assignment broadcast: the result has exactly this shape. Also for complex tensors.
Tensor BroadcastTo(const Tensor& x, const Dims& shape);
// The shape that all of them broadcast to.
Dims CommonShape(const Tensors& tensors);
// Each cast to the dtype that they all promote to, whatever their ranks.
Tensors ToCommonDType(Tensors tensors);
// A 1-d tensor laid along one axis of `rank`.
Tensor AlongAxis(const Tensor& vector, int64_t axis, int64_t rank);

// `x` with `part` in place of as many elements from `start` on, which must be in range.
Tensor ReplaceRange(const Tensor& x, int64_t axis, const Dim& start, const Tensor& part);
// The inverse of Gather with 1-d indices.
Tensor ScatterAlong(const Tensor& x, int64_t axis, const Tensor& indices, const Tensor& updates,
                    std::string_view reduction = "none");
// For each position below `count` along the last axis, how many of the boundaries, all in [0, count], are at or before
// it.
Tensor BoundariesPassed(const Tensor& boundaries, const Dim& count);

// The coordinates of the elements that are not zero: int64[rank, count].
Tensor NonZeroCoordinates(const Tensor& x);
// The rows of such a tensor.
Tensors Rows(const Tensor& matrix);

}  // namespace tsonnx::symbolics
