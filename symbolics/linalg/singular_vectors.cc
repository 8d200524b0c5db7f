// Singular vectors and eigenvectors of real matrices. Their signs are free, and may differ from LAPACK's.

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
Tensor Completed(const Tensor& given, const Dim& count) {
  const Tensor wanted =
      AssumeShape(PadAxis(given, -2, 0, count - given.size(-2)), Joined(BatchOf(given), {count, given.size(-1)}));
  const Tensor rows = RowNumbers(wanted);
  return Steps(count, {FullLike(wanted, 0)}, [&](const Dim& k, const Tensors& carried) {
    const Tensor& done = carried[0];
    const auto remainder = [&](const Tensor& row) { return row - Sum(Sum(row * done, {-1}, true) * done, {-2}, true); };
    const auto square = [](const Tensor& row) { return Sum(row * row, {-1}, true); };
    const Tensor own = remainder(Row(wanted, k));
    const Tensor furthest = ArgExtremum(Extreme::kMin, Sum(done * done, {-2}, true), done.rank() - 1, /*keepdim=*/true);
    const Tensor other = remainder(Cast(Eq(ColumnNumbers(done), furthest), kFloat64));
    const Tensor row = remainder(Where(square(own) < 0.25, other, own));
    return Tensors{Where(Eq(rows, k), row / Sqrt(square(row)), done)};
  })[0];
}

// a = left.mT @ diag(values) @ right, with falling values.
SingularTriplets Ordered(const Tensor& a, bool is_full) {
  const auto [left, values, right] = Decompose(a);
  const Picked sorted = TopK(values, values.rank() - 1, ShorterSide(a), /*descending=*/true);
  const auto finish = [&](const Tensor& rows) {
    return Cast(Completed(InOrder(rows, sorted.indices), is_full ? rows.size(-1) : ShorterSide(a)), a.dtype());
  };
  return {finish(left), Cast(sorted.values, a.dtype()), finish(right)};
}

Value Svd(Call& call) {
  const Tensor a = MatrixAt(call, 0);
  const auto [left, values, right] = Ordered(a, call.flag("full_matrices"));
  const Tensor empty = Full(call, {0}, 0, a.dtype());
  return call.flag("compute_uv", true) ? Tuple{{Transposed(left), values, right}} : Tuple{{empty, values, empty}};
}

Value OldSvd(Call& call) {
  const bool has_vectors = call.flag("compute_uv");
  const auto [left, values, right] = Ordered(MatrixAt(call, 0), !call.flag("some") || !has_vectors);
  const auto columns = [&](const Tensor& rows) { return has_vectors ? Transposed(rows) : FullLike(rows, 0); };
  return Tuple{{columns(left), values, columns(right)}};
}

// A shift by a bound on their size makes all eigenvalues positive, and the singular vectors are then the eigenvectors.
Value Eigh(Call& call) {
  const std::string& triangle = call.string("UPLO");
  const Tensor self = MatrixAt(call, 0);
  const Tensor a = Cast(SymmetricFromLower(TransposedIf(triangle == "U" || triangle == "u", self)), kFloat64);
  const Tensor shift = LargestOrZero(Sum(Abs(a), {-1}), /*keepdim=*/true);
  const SingularTriplets shifted =
      Decompose(a + Identity(call, a.size(-1), a.size(-1), kFloat64) * Unsqueeze(shift, -1));
  const Picked sorted = Sorted(shifted.values, a.rank() - 2);
  const Tensor vectors =
      call.flag("compute_v", true) ? Transposed(InOrder(shifted.left, sorted.indices)) : Full(call, {0}, 0, kFloat64);
  return Tuple{{Cast(sorted.values - shift, self.dtype()), Cast(vectors, self.dtype())}};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::linalg_svd", "aten::_linalg_svd"}, Svd).WithContiguousResult(false);
  registry.Add("aten::svd", OldSvd).WithContiguousResult(false);
  registry.Add({"aten::linalg_eigh", "aten::_linalg_eigh"}, Eigh).WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::singular_vectors
