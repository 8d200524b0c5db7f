#include "symbolics/common/movement.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tsonnx::symbolics {

Dims Spliced(Dims list, int64_t begin, int64_t end, const Dims& replacement) {
  list.insert(list.erase(list.begin() + begin, list.begin() + end), replacement.begin(), replacement.end());
  return list;
}

Dims WithSize(Dims shape, int64_t axis, const Dim& size) {
  shape[axis] = size;
  return shape;
}

Ints InversePermutation(const Ints& order) {
  Ints inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

Ints AxesFirst(const Ints& axes, int64_t rank) {
  Ints order = axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) order.push_back(axis);
  }
  return order;
}

Ints AxesLast(const Ints& axes, int64_t rank) {
  Ints order = AxesFirst(axes, rank);
  std::ranges::rotate(order, order.begin() + std::ssize(axes));
  return order;
}

Dim IsNegative(const Dim& value) { return Min(Max(-value, 0), 1); }

Dim WrapIndex(const Dim& index, const Dim& size) { return index + size * IsNegative(index); }

Tensor MergeAxes(const Tensor& x, int64_t begin, int64_t end) {
  if (end - begin == 1) return x;
  const Dims shape = x.shape();
  return Reshape(x, Spliced(shape, begin, end, {ir::Product(std::span(shape).subspan(begin, end - begin))}));
}

Tensor BroadcastTo(const Tensor& x, const Dims& shape) {
  const Dims own = x.shape();
  const int64_t added = std::ssize(shape) - x.rank();
  bool fits = added >= 0;
  for (int64_t axis = 0; fits && axis < x.rank(); ++axis) {
    fits = Possibly(Equal(own[axis], 1)) || Possibly(Equal(own[axis], shape[axis + added]));
  }
  RaiseUnless(fits, "the shape ", ir::ToString(own), " does not broadcast to ", ir::ToString(shape));
  if (own == shape) return x;
  if (!ir::IsComplex(x.dtype())) return AssumeShape(Expand(x, shape), shape);
  Dims pairs = shape;
  pairs.emplace_back(2);
  return Tensor::Complex(BroadcastTo(x.stored(), pairs));
}

Dims CommonShape(const Tensors& tensors) {
  Dims shape;
  for (const Tensor& tensor : tensors) shape = ir::BroadcastShapes(shape, tensor.shape());
  return shape;
}

Tensors ToCommonDType(Tensors tensors) {
  RaiseUnless(!tensors.empty(), "expected a non-empty list of tensors");
  DType dtype = tensors.front().dtype();
  for (const Tensor& tensor : tensors) dtype = PromoteTypes(dtype, tensor.dtype());
  for (Tensor& tensor : tensors) tensor = Cast(tensor, dtype);
  return tensors;
}

Tensor AlongAxis(const Tensor& vector, int64_t axis, int64_t rank) {
  Ints others = AxisRange(0, rank);
  std::erase(others, axis);
  return Unsqueeze(vector, others);
}

Tensor ReplaceRange(const Tensor& x, int64_t axis, const Dim& start, const Tensor& part) {
  const Dim end = start + part.size(axis);
  Tensors pieces;
  if (Possibly(Greater(start, 0))) pieces.push_back(Slice(x, axis, 0, start));
  pieces.push_back(part);
  if (Possibly(Less(end, x.size(axis)))) pieces.push_back(Slice(x, axis, end));
  return AssumeShape(Concat(pieces, axis), x.shape());
}

Tensor ScatterAlong(const Tensor& x, int64_t axis, const Tensor& indices, const Tensor& updates,
                    std::string_view reduction) {
  // ONNX Runtime spreads ScatterND over threads, so it may lose reductions at a repeated index.
  if (axis == 0 && x.rank() > 1 && reduction == "none") return Emit("ScatterND", {x, Unsqueeze(indices, 1), updates});
  return ScatterElements(x, axis, BroadcastTo(AlongAxis(indices, axis, x.rank()), updates.shape()), updates, reduction);
}

Tensor BoundariesPassed(const Tensor& boundaries, const Dim& count) {
  const int64_t axis = boundaries.rank() - 1;
  const Tensor none = Full(boundaries.context(), WithSize(boundaries.shape(), axis, count + 1), 0, kInt64);
  const Tensor marks = ScatterElements(none, axis, boundaries, FullLike(boundaries, 1), "add");
  return Narrow(CumSum(marks, axis), axis, 0, count);
}

Tensor NonZeroCoordinates(const Tensor& x) {
  const Tensor coordinates = Emit("NonZero", {Cast(ToRank(x, 1), kBool)});
  return x.rank() == 0 ? Slice(coordinates, 0, 0, 0) : coordinates;
}

Tensors Rows(const Tensor& matrix) {
  if (matrix.size(0) == 1) return {Squeeze(matrix, 0)};
  Tensors rows;
  for (int64_t row = 0; Provably(Less(row, matrix.size(0))); ++row) rows.push_back(Select(matrix, 0, row));
  return rows;
}

}  // namespace tsonnx::symbolics
