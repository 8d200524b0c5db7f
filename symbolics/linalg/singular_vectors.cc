// Singular vectors and eigenvectors. Their signs or phases are free, and may differ from LAPACK's.

#include "symbolics/common/complex_math.h"
#include "symbolics/common/complex_matrices.h"
#include "symbolics/common/jacobi.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::singular_vectors {
namespace {

using namespace linalg;

Tensor InOrder(const Tensor& rows, const Tensor& order) {
  return GatherElements(rows, -2, BroadcastTo(Unsqueeze(order, -1), rows.shape()));
}

// `count` orthonormal rows that begin with these. A row that is missing, or noise since its value is 0, becomes the
// unit vector that is furthest from the rows before it.
Tensor Completed(const Tensor& given, const Dim& count, bool is_complex) {
  const Tensor wanted =
      AssumeShape(PadAxis(given, -2, 0, count - given.size(-2)), Joined(BatchOf(given), {count, given.size(-1)}));
  const Tensor rows = RowNumbers(wanted);
  return Steps(count, {FullLike(wanted, 0)}, [&](const Dim& k, const Tensors& carried) {
    const Tensor done = is_complex ? Concat({carried[0], TimesI(carried[0])}, -2) : carried[0];
    const auto remainder = [&](const Tensor& row) { return row - Sum(Sum(row * done, {-1}, true) * done, {-2}, true); };
    const auto square = [](const Tensor& row) { return Sum(row * row, {-1}, true); };
    const Tensor own = remainder(Row(wanted, k));
    const Tensor furthest = ArgExtremum(Extreme::kMin, Sum(done * done, {-2}, true), done.rank() - 1, /*keepdim=*/true);
    const Tensor other = remainder(Cast(Eq(ColumnNumbers(done), furthest), kFloat64));
    const Tensor row = remainder(Where(square(own) < 0.25, other, own));
    return Tensors{Where(Eq(rows, k), row / Sqrt(square(row)), carried[0])};
  })[0];
}

// a = left.mT @ diag(values) @ right, with falling values.
SingularTriplets Ordered(const Tensor& a, bool is_full) {
  const auto [left, values, right] = Decompose(a);
  const Picked sorted = TopK(values, values.rank() - 1, ShorterSide(a), /*descending=*/true);
  const bool is_complex = IsComplex(a.dtype());
  const auto finish = [&](const Tensor& rows, const Dim& length) {
    const Tensor basis = Completed(InOrder(rows, sorted.indices), is_full ? length : ShorterSide(a), is_complex);
    return DeinterleavedIf(is_complex, Cast(basis, StoredAs(a.dtype())));
  };
  return {finish(left, a.size(-2)), Cast(sorted.values, StoredAs(a.dtype())), finish(right, a.size(-1))};
}

Value Svd(Call& call) {
  const Tensor a = MatrixAt(call, 0);
  const auto [left, values, right] = Ordered(a, call.flag("full_matrices"));
  const Tensor empty = Cast(Full(call, {0}, 0, values.dtype()), a.dtype());
  return call.flag("compute_uv", true) ? Tuple{{Transposed(left), values, right}} : Tuple{{empty, values, empty}};
}

Value OldSvd(Call& call) {
  const bool has_vectors = call.flag("compute_uv");
  const auto [left, values, right] = Ordered(MatrixAt(call, 0), !call.flag("some") || !has_vectors);
  const auto columns = [&](const Tensor& rows) { return has_vectors ? Transposed(rows) : FullLike(rows, 0); };
  return Tuple{{OnEachPart(left, columns), values, OnEachPart(Conjugate(right), columns)}};
}

Value Eigh(Call& call) {
  const Tensor self = MatrixAt(call, 0);
  const bool is_complex = IsComplex(self.dtype());
  const auto [matrix, shift] = ShiftedToPositive(call);
  const SingularTriplets shifted = Decompose(AsComplexIf(is_complex, matrix));
  const Picked sorted = Sorted(shifted.values, matrix.rank() - 2);
  const Tensor vectors = call.flag("compute_v", true)
                             ? Transposed(DeinterleavedIf(is_complex, InOrder(shifted.left, sorted.indices)))
                             : Full(call, {0}, 0, kFloat64);
  return Tuple{{Cast(sorted.values - shift, StoredAs(self.dtype())), Cast(vectors, self.dtype())}};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::linalg_svd", "aten::_linalg_svd"}, Svd).TakingComplex().WithContiguousResult(false);
  registry.Add("aten::svd", OldSvd).TakingComplex().WithContiguousResult(false);
  registry.Add({"aten::linalg_eigh", "aten::_linalg_eigh"}, Eigh).TakingComplex().WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::singular_vectors
