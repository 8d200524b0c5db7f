#include "symbolics/common/matrices.h"

#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::linalg {

Tensor MatrixAt(Call& call, size_t position) {
  Tensor a = TensorAt(call, position);
  RaiseUnless(a.rank() >= 2, "a matrix must have at least 2 dimensions");
  RaiseUnless(StoredAs(a.dtype()) == kFloat32 || StoredAs(a.dtype()) == kFloat64,
              "a matrix must be float32 or float64, not ", a.dtype());
  return a;
}

Tensor AsSquare(const Tensor& a) {
  RaiseUnless(Possibly(Equal(a.size(-2), a.size(-1))), "the matrices must be square, not ", ir::ToString(a.shape()));
  const Dim side = a.size(-1).known() ? a.size(-1) : a.size(-2);
  return AssumeShape(a, Joined(BatchOf(a), {side, side}));
}

Dims BatchOf(const Tensor& a) { return Spliced(a.shape(), a.rank() - 2, a.rank(), {}); }

Tensor RowNumbers(const Tensor& a) { return IotaAlong(a.context(), a.size(-2), 0, 2); }
Tensor ColumnNumbers(const Tensor& a) { return Iota(a.context(), a.size(-1)); }

Tensor Transposed(const Tensor& a) {
  return OnEachPart(a, [](const Tensor& part) { return Transpose(part, -2, -1); });
}

Tensor Row(const Tensor& a, const Dim& index) {
  return OnEachPart(a, [&](const Tensor& part) { return Gather(part, -2, IntsTensor(a.context(), {index})); });
}

Tensor Column(const Tensor& a, const Dim& index) {
  return OnEachPart(a, [&](const Tensor& part) { return Gather(part, -1, IntsTensor(a.context(), {index})); });
}

Tensor FirstOf(const Tensor& a, int64_t axis, const Dim& count) {
  return OnEachPart(a, [&](const Tensor& part) { return Narrow(part, axis, 0, count); });
}

Tensor Identity(Context& context, const Dim& rows, const Dim& columns, DType dtype) {
  const Tensor row_numbers = IotaAlong(context, rows, 0, 2);
  return Cast(Eq(row_numbers, Iota(context, columns)), dtype);
}

Tensor Diagonal(const Tensor& a) {
  const Tensor top = FirstOf(a, -2, ShorterSide(a));
  const Tensor places = BroadcastTo(RowNumbers(top), Joined(BatchOf(a), {ShorterSide(a), 1}));
  return OnEachPart(top, [&](const Tensor& part) { return Squeeze(GatherElements(part, -1, places), -1); });
}

Tensor LowerTriangle(const Tensor& a) { return Either(ColumnNumbers(a) <= RowNumbers(a), a, NumberLike(a, 0)); }
Tensor UpperTriangle(const Tensor& a) { return Either(ColumnNumbers(a) >= RowNumbers(a), a, NumberLike(a, 0)); }

Tensor SymmetricFromLower(const Tensor& matrix) {
  const Tensor a = AsSquare(matrix);
  const Tensor is_lower = ColumnNumbers(a) <= RowNumbers(a);
  return Where(is_lower, a, Transposed(a));
}

Tensor AreVectors(const Tensor& a, const Tensor& b) {
  Context& context = a.context();
  Scalar same = b.rank() == 1 || b.rank() == a.rank() - 1;
  for (int64_t axis = 0; b.rank() > 1 && axis < b.rank() && !same.Is(0); ++axis) {
    same = python::And(same, python::IsEqual(context, a.size(axis), b.size(axis)));
  }
  return same.ToTensor(context, kBool);
}

Tensor VectorsAsColumns(const Tensor& are_vectors, const Tensor& a, const Tensor& b) {
  return If(are_vectors, [&] { return Tensors{Unsqueeze(b, -1)}; }, [&] { return Tensors{ToRank(b, a.rank())}; })[0];
}

Tensor ColumnsAsVectors(const Tensor& are_vectors, const Tensor& x) {
  const Dims shape = Joined(BatchOf(x), {x.size(-2)});
  return If(are_vectors, [&] { return Tensors{Reshape(x, shape)}; }, [&] { return Tensors{x}; })[0];
}

Tensor Prefixed(const Scalar& first, const Tensor& x) {
  return Concat({Full(x.context(), WithSize(x.shape(), x.rank() - 1, 1), first, x.dtype()), x}, -1);
}

Tensor LargestOrZero(const Tensor& x, bool keepdim) {
  return Extremum(Extreme::kMax, Provably(Less(0, x.size(-1))) ? x : Prefixed(0, x), {x.rank() - 1}, keepdim);
}

Tensor Info(const Tensor& failed) {
  return Cast(ArgExtremum(Extreme::kMax, Prefixed(0, Cast(failed, kInt32)), failed.rank() - 1), kInt32);
}

Tensor SafeScale(const Tensor& a) {
  const Tensor largest = Unsqueeze(LargestOrZero(LargestOrZero(Abs(a)), /*keepdim=*/true), -1);
  return Where(Eq(largest, 0), 1, largest);
}

Tensors Steps(const Dim& trips, const Tensors& initial,
              const std::function<Tensors(const Dim&, const Tensors&)>& step) {
  return Loop(initial.front().context(), trips, initial, [&](const Dim& index, const Tensors& carried) {
    Tensors next = step(index, carried);
    for (size_t i = 0; i < next.size(); ++i) next[i] = AssumeShape(next[i], initial[i].shape());
    return next;
  });
}

}  // namespace tsonnx::symbolics::linalg
