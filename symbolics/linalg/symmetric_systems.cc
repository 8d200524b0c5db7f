// The L D L.mT factorisation of symmetric matrices, with Bunch and Kaufman's pivots, in LAPACK's format.
//
// D has blocks of one or two rows, and L lies below them. A pivot counts from 1 and names the row that was swapped with
// the last of its block. Both pivots of a pair are negated.

#include "symbolics/common/elimination.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::symmetric_systems {
namespace {

using namespace linalg;

constexpr double kAlpha = 0.6403882032022076;  // (1 + sqrt(17)) / 8, which bounds the growth of elements best

// One choice for each matrix: [..., 1, 1].
struct Pivot {
  Tensor row;
  Tensor is_pair;
};

// `in_pair` says that row k is the second of a block already.
Pivot ChoosePivot(const Tensor& a, const Dim& k, const Tensor& in_pair) {
  const Tensor columns = ColumnNumbers(a);
  const Tensor column = Abs(Column(a, k));
  const Tensor below = Where(RowNumbers(a) > k, column, 0);
  const Tensor rival = ArgExtremum(Extreme::kMax, below, a.rank() - 2, /*keepdim=*/true);
  const Tensor column_max = GatherElements(below, -2, rival);
  const Tensor row = Abs(GatherElements(a, -2, BroadcastTo(rival, Joined(BatchOf(a), {1, a.size(-1)}))));
  const Tensor row_max = LargestOrZero(Where((columns >= k) & Ne(columns, rival), row, 0), /*keepdim=*/true);

  const Tensor diagonal = Row(column, k);
  const Tensor enough = column_max * kAlpha;
  const Tensor stays = in_pair | (diagonal >= enough) | (diagonal >= enough * (column_max / row_max));
  return {.row = Where(stays, k, rival), .is_pair = (!stays) & (GatherElements(row, -1, rival) < row_max * kAlpha)};
}

// The columns of L for the block at row k, and what remains to be factored beside them.
Tensor Eliminated(const Tensor& a, const Dim& k, const Tensor& is_pair) {
  const Dim next = Min(k + 1, a.size(-1) - 1);
  const Tensor first = Column(a, k);
  const Tensor second = Column(a, next);
  const Tensor corner = Row(first, k);
  const Tensor side = Row(first, next);
  const Tensor p = corner / side;
  const Tensor q = Row(second, next) / side;
  const Tensor scale = side * (p * q - 1);
  const Tensor l0 = Where(is_pair, (q * first - second) / scale, first / Where(Eq(corner, 0), 1, corner));
  const Tensor l1 = Where(is_pair, (p * second - first) / scale, 0);
  const Tensor rest = a - l0 * Transposed(first) - l1 * Transposed(second);
  const Tensor columns = ColumnNumbers(a);
  return Where(Eq(columns, k), l0, Where(is_pair & Eq(columns, next), l1, rest));
}

Value Factor(Call& call) {
  call.ignore({"hermitian", "check_errors"});  // a real matrix is Hermitian if it is symmetric
  const Tensor a = SymmetricFromLower(MatrixAt(call, 0));
  const Tensor rows = RowNumbers(a);
  const Tensor columns = ColumnNumbers(a);
  const auto step = [&](const Dim& k, const Tensors& state) {
    const Tensor& in_pair = state[2];
    const Pivot pivot = ChoosePivot(state[0], k, in_pair);
    const Tensor last = Cast(pivot.is_pair, kInt64) + k;
    const Tensor half_swapped = Where(columns >= k, SwapRows(state[0], last, pivot.row), state[0]);
    const Tensor swapped = Transposed(SwapRows(Transposed(half_swapped), last, pivot.row));
    const Tensor open = (!in_pair) & (columns >= k);
    const Tensor recorded = Where(pivot.is_pair, -1 - pivot.row, pivot.row + 1);
    return Tensors{Where(open & (rows > last), Eliminated(swapped, k, pivot.is_pair), swapped),
                   Where(open & (columns <= last), recorded, state[1]), pivot.is_pair};
  };
  const Tensors result = Steps(a.size(-1),
                               {a, Full(call, Joined(BatchOf(a), {1, a.size(-1)}), 0, kInt64),
                                Full(call, Joined(BatchOf(a), {1, 1}), false, kBool)},
                               step);
  const Tensor pivots = Squeeze(result[1], -2);
  Tuple results{{LowerTriangle(result[0]), Cast(pivots, kInt32)}};
  if (call.schema().returns == 3) results.items.emplace_back(Info((pivots > 0) & Eq(Diagonal(result[0]), 0)));
  return results;
}

Value Solve(Call& call) {
  call.ignore({"hermitian"});
  const Tensor packed = SquareAt(call, 0);
  const Dim n = packed.size(-1);
  const Tensor rows = RowNumbers(packed);
  const Tensor columns = ColumnNumbers(packed);
  const Tensor pivots = Unsqueeze(Cast(call.tensor("pivots"), kInt64), -2);
  const Tensor is_paired = pivots < 0;
  const Tensor opens_pair = is_paired & Eq(Remainder(CumSum(Cast(is_paired, kInt64), -1), 2), 1);
  const Tensor last = columns + Cast(opens_pair, kInt64);
  const Tensor partner = Where(is_paired ^ opens_pair, columns, Abs(pivots) - 1);
  const auto swap = [&](const Tensor& x, const Dim& k) { return SwapRows(x, Column(last, k), Column(partner, k)); };

  const Tensor l = Where(rows > last, packed, 0);
  const Tensor d = SymmetricFromLower(Where(rows > last, 0, packed));
  const Tensors forward = Steps(n, {RightHandSide(packed, MatrixAt(call, 2))}, [&](const Dim& k, const Tensors& x) {
    const Tensor swapped = swap(x[0], k);
    return Tensors{swapped - Column(l, k) * Row(swapped, k)};
  });
  return Steps(n, {SolveLu(FactorLu(d), forward[0])}, [&](const Dim& step, const Tensors& x) {
    const Dim k = n - 1 - step;
    return Tensors{swap(Where(Eq(rows, k), x[0] - Sum(Column(l, k) * x[0], {-2}, true), x[0]), k)};
  })[0];
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::linalg_ldl_factor", "aten::linalg_ldl_factor_ex"}, Factor).WithContiguousResult(false);
  registry.Add("aten::linalg_ldl_solve", Solve).WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::symmetric_systems
