#include "symbolics/common/elimination.h"

#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::linalg {

Tensor SwapRows(const Tensor& a, const Operand& row, const Tensor& other) {
  const Tensor row_numbers = RowNumbers(a);
  const Tensor sources = Where(Eq(row_numbers, row), other, Where(Eq(row_numbers, other), row, row_numbers));
  return GatherElements(a, -2, BroadcastTo(sources, a.shape()));
}

Tensor RightHandSide(const Tensor& a, const Tensor& b) {
  RaiseUnless(Possibly(Equal(a.size(-1), b.size(-2))) && a.dtype() == b.dtype(), "a ", a.dtype(),
              ir::ToString(a.shape()), " system cannot be solved for ", b.dtype(), ir::ToString(b.shape()));
  const Dims sides = {a.size(-1), b.size(-1)};
  return BroadcastTo(AssumeShape(b, Joined(BatchOf(b), sides)), Joined(BroadcastShapes(BatchOf(a), BatchOf(b)), sides));
}

Tensor SolveTriangular(const Tensor& a, const Tensor& b, Triangle triangle) {
  const Dim n = a.size(-1);
  const Tensor rows = RowNumbers(a);
  const auto substitute = [&](const Dim& step, const Tensors& carried) {
    const Tensor& x = carried[0];
    const Dim k = triangle.upper ? n - 1 - step : step;
    const Tensor column = Column(a, k);
    const Tensor solved = triangle.unit_diagonal ? Row(x, k) : Row(x, k) / Row(column, k);
    const Tensor pending = triangle.upper ? rows < k : rows > k;
    return Tensors{Where(Eq(rows, k), solved, Where(pending, x - column * solved, x))};
  };
  return Steps(n, {RightHandSide(a, b)}, substitute)[0];
}

Lu FactorLu(const Tensor& a) {
  const Tensor rows = RowNumbers(a);
  const Tensor columns = ColumnNumbers(a);
  const Tensor places = Iota(a.context(), ShorterSide(a));
  const auto eliminate = [&](const Dim& k, const Tensors& carried) {
    const Tensor candidates = Where(rows >= k, Abs(Column(carried[0], k)), -1);
    const Tensor best = ArgExtremum(Extreme::kMax, candidates, a.rank() - 2, /*keepdim=*/true);
    const Tensor swapped = SwapRows(carried[0], k, best);
    const Tensor column = Column(swapped, k);
    const Tensor pivot = Row(column, k);
    const Tensor factors = column / Where(Eq(pivot, 0), 1, pivot);
    const Tensor reduced = Where(Eq(columns, k), factors, swapped - factors * Row(swapped, k));
    return Tensors{Where((rows > k) & (columns >= k), reduced, swapped),
                   Where(Eq(places, k), Squeeze(best, -1), carried[1])};
  };
  const Tensor no_pivots = Full(a.context(), Joined(BatchOf(a), {ShorterSide(a)}), 0, kInt64);
  const Tensors result = Steps(ShorterSide(a), {a, no_pivots}, eliminate);
  return {result[0], result[1]};
}

Tensor RowOrder(const Lu& lu) {
  const Tensor rows = RowNumbers(lu.packed);
  const Tensor pivots = Unsqueeze(lu.pivots, -1);
  const Tensor unchanged = BroadcastTo(rows, Joined(BatchOf(pivots), {lu.packed.size(-2), 1}));
  return Steps(pivots.size(-2), {unchanged},
               [&](const Dim& k, const Tensors& order) { return Tensors{SwapRows(order[0], k, Row(pivots, k))}; })[0];
}

Tensor SolveLu(const Lu& lu, const Tensor& b, bool transposed) {
  const Tensor given = RightHandSide(lu.packed, b);
  const Tensor order = BroadcastTo(RowOrder(lu), given.shape());
  const Tensor packed = TransposedIf(transposed, lu.packed);
  const Tensor permuted = transposed ? given : GatherElements(given, -2, order);
  const Tensor halfway = SolveTriangular(packed, permuted, {.unit_diagonal = !transposed});
  const Tensor x = SolveTriangular(packed, halfway, {.upper = true, .unit_diagonal = transposed});
  return transposed ? ScatterElements(x, -2, order, x) : x;
}

Tensor Inverse(const Lu& lu) {
  const Tensor& a = lu.packed;
  return SolveLu(lu, Identity(a.context(), a.size(-1), a.size(-1), a.dtype()));
}

}  // namespace tsonnx::symbolics::linalg
