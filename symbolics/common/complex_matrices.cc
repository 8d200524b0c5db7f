#include "symbolics/common/complex_matrices.h"

#include "symbolics/common/complex_math.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/spatial.h"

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

Tensor EachOnce(const Tensor& values) {
  return Select(Reshape(values, WithLastSizes(values, 1, {FloorDiv(values.size(-1), 2), 2})), -1, 0);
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

}  // namespace tsonnx::symbolics::linalg
