#include "symbolics/common/complex_matrices.h"

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elimination.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::linalg {

Tensor AsReal(const Tensor& a) {
  if (!IsComplex(a.dtype())) return a;
  const Tensor re = RealPart(a);
  const Tensor im = ImagPart(a);
  return Reshape(Stack({Stack({re, -im}, -1), Stack({im, re}, -1)}, -3),
                 Joined(BatchOf(re), {2 * a.size(-2), 2 * a.size(-1)}));
}

Tensor HermitianAsReal(const Tensor& a) {
  if (!IsComplex(a.dtype())) return a;
  const Tensor im = ImagPart(a);
  return AsReal(MakeComplex(RealPart(a), Where(Eq(RowNumbers(im), ColumnNumbers(im)), 0, im)));
}

Tensor AsComplexIf(bool is_complex, const Tensor& a) {
  if (!is_complex) return a;
  const Tensor first_columns =
      Select(Reshape(a, Joined(BatchOf(a), {FloorDiv(a.size(-2), 2), 2, FloorDiv(a.size(-1), 2), 2})), -1, 0);
  return MakeComplex(Select(first_columns, -2, 0), Select(first_columns, -2, 1));
}

Tensor Interleaved(const Tensor& a) {
  if (!IsComplex(a.dtype())) return a;
  return Reshape(Stack({RealPart(a), ImagPart(a)}, -1), Joined(BatchOf(a), {a.size(-2), 2 * a.size(-1)}));
}

Tensor DeinterleavedIf(bool is_complex, const Tensor& rows) {
  if (!is_complex) return rows;
  const Tensor pairs = Reshape(rows, Joined(BatchOf(rows), {rows.size(-2), FloorDiv(rows.size(-1), 2), 2}));
  return MakeComplex(Select(pairs, -1, 0), Select(pairs, -1, 1));
}

Tensor TimesI(const Tensor& rows) {
  const Tensor columns = ColumnNumbers(rows);
  const Tensor steps = 1 - (Remainder(columns, 2) * 2);  // to the other part of the same number
  return Gather(rows, -1, columns + steps) * Cast(-steps, rows.dtype());
}

// Elimination with partial pivoting. The row of each pivot is negated if it was swapped, and is then left as it is.
Tensor ComplexDeterminantFactors(const Tensor& a) {
  const Tensor rows = RowNumbers(RealPart(a));
  const Tensors triangle = Steps(a.size(-1), {RealPart(a), ImagPart(a)}, [&](const Dim& k, const Tensors& parts) {
    const Tensor sizes = Abs(Column(parts[0], k)) + Abs(Column(parts[1], k));
    const Tensor best = ArgExtremum(Extreme::kMax, Where(rows >= k, sizes, -1), a.rank() - 2, /*keepdim=*/true);
    Tensors swapped;
    for (const Tensor& part : parts) {
      const Tensor moved = SwapRows(part, k, best);
      swapped.push_back(Where(Eq(rows, k) & Ne(best, k), -moved, moved));
    }
    const auto each = [&](const auto& take) { return MakeComplex(take(swapped[0]), take(swapped[1])); };
    const Tensor pivot = each([&](const Tensor& part) { return Row(Column(part, k), k); });
    const Tensor divisor = MakeComplex(Where(Eq(Magnitude(pivot), 0), 1, RealPart(pivot)), ImagPart(pivot));
    const Tensor factors = ComplexDivide(each([&](const Tensor& part) { return Column(part, k); }), divisor);
    const Tensor taken = ComplexMultiply(factors, each([&](const Tensor& part) { return Row(part, k); }));
    return Tensors{Where(rows > k, swapped[0] - RealPart(taken), swapped[0]),
                   Where(rows > k, swapped[1] - ImagPart(taken), swapped[1])};
  });
  return MakeComplex(Diagonal(triangle[0]), Diagonal(triangle[1]));
}

}  // namespace tsonnx::symbolics::linalg
