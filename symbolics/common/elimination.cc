#include "symbolics/common/elimination.h"

#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::linalg {
namespace {

// As LAPACK measures them.
Tensor PivotSizes(const Tensor& z) { return IsComplex(z.dtype()) ? Abs(RealPart(z)) + Abs(ImagPart(z)) : Abs(z); }

}  // namespace

Tensor SwapRows(const Tensor& a, const Operand& row, const Tensor& other) {
  const Tensor row_numbers = RowNumbers(a);
  const Tensor sources = Where(Eq(row_numbers, row), other, Where(Eq(row_numbers, other), row, row_numbers));
  return OnEachPart(a, [&](const Tensor& part) { return GatherElements(part, -2, BroadcastTo(sources, a.shape())); });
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
    const Tensor solved = triangle.unit_diagonal ? Row(x, k) : Over(Row(x, k), Row(column, k));
    const Tensor pending = triangle.upper ? rows < k : rows > k;
    return Tensors{Either(Eq(rows, k), solved, Either(pending, Minus(x, Times(column, solved)), x))};
  };
  return Steps(n, {RightHandSide(a, b)}, substitute)[0];
}

Lu FactorLu(const Tensor& a) {
  const Tensor rows = RowNumbers(a);
  const Tensor columns = ColumnNumbers(a);
  const Tensor places = Iota(a.context(), ShorterSide(a));
  const auto eliminate = [&](const Dim& k, const Tensors& carried) {
    const Tensor candidates = Where(rows >= k, PivotSizes(Column(carried[0], k)), -1);
    const Tensor best = ArgExtremum(Extreme::kMax, candidates, a.rank() - 2, /*keepdim=*/true);
    const Tensor swapped = SwapRows(carried[0], k, best);
    const Tensor column = Column(swapped, k);
    const Tensor pivot = Row(column, k);
    const Tensor factors = Over(column, Either(IsZero(pivot), NumberLike(a, 1), pivot));
    const Tensor reduced = Either(Eq(columns, k), factors, Minus(swapped, Times(factors, Row(swapped, k))));
    return Tensors{Either((rows > k) & (columns >= k), reduced, swapped),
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

Tensor SolveLu(const Lu& lu, const Tensor& b, bool adjoint) {
  const Tensor given = RightHandSide(lu.packed, b);
  const Tensor order = BroadcastTo(RowOrder(lu), given.shape());
  const Tensor packed = AdjointIf(adjoint, lu.packed);
  const auto permute = [&](const Tensor& part) {
    return adjoint ? ScatterElements(part, -2, order, part) : GatherElements(part, -2, order);
  };
  const Tensor halfway =
      SolveTriangular(packed, adjoint ? given : OnEachPart(given, permute), {.unit_diagonal = !adjoint});
  const Tensor x = SolveTriangular(packed, halfway, {.upper = true, .unit_diagonal = adjoint});
  return adjoint ? OnEachPart(x, permute) : x;
}

Tensor Inverse(const Lu& lu) {
  const Tensor& a = lu.packed;
  return SolveLu(lu, Identity(a.context(), a.size(-1), a.size(-1), a.dtype()));
}

}  // namespace tsonnx::symbolics::linalg
