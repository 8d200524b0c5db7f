#pragma once

#include <functional>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"

// Batches of matrices, in the last two axes. What only moves elements takes complex ones too. The algorithms here take
// one row or column for each trip of a Loop, and mask the rest of the matrix, so that no shape changes along the way.

namespace tsonnx::symbolics::linalg {

// An operator's argument, which must be float32 or float64.
Tensor MatrixAt(Call& call, size_t position);
Tensor AsSquare(const Tensor& a);
inline Tensor SquareAt(Call& call, size_t position) { return AsSquare(MatrixAt(call, position)); }

Dims BatchOf(const Tensor& a);
inline Dim ShorterSide(const Tensor& a) { return Min(a.size(-2), a.size(-1)); }

Tensor Transposed(const Tensor& a);
inline Tensor TransposedIf(bool condition, const Tensor& a) { return condition ? Transposed(a) : a; }
inline Tensor AdjointIf(bool condition, const Tensor& a) { return condition ? Conjugate(Transposed(a)) : a; }

// These broadcast against `a`.
Tensor RowNumbers(const Tensor& a);
Tensor ColumnNumbers(const Tensor& a);
Tensor Row(const Tensor& a, const Dim& index);
Tensor Column(const Tensor& a, const Dim& index);

Tensor FirstOf(const Tensor& a, int64_t axis, const Dim& count);  // rows or columns
Tensor Identity(Context& context, const Dim& rows, const Dim& columns, DType dtype);
Tensor Diagonal(const Tensor& a);
Tensor LowerTriangle(const Tensor& a);
Tensor UpperTriangle(const Tensor& a);
Tensor SymmetricFromLower(const Tensor& matrix);

// Whether a solver takes `b` as vectors rather than matrices, which its sizes may decide only at run time.
Tensor AreVectors(const Tensor& a, const Tensor& b);
Tensor VectorsAsColumns(const Tensor& are_vectors, const Tensor& a, const Tensor& b);
Tensor ColumnsAsVectors(const Tensor& are_vectors, const Tensor& x);

// `first` in front of each lane along the last axis, so that none is empty.
Tensor Prefixed(const Scalar& first, const Tensor& x);
// The largest in each such lane of numbers that are not negative, and 0 if there are none.
Tensor LargestOrZero(const Tensor& x, bool keepdim = false);
// LAPACK's `info`: the place, from 1, of the first failure in each such lane, or 0.
Tensor Info(const Tensor& failed);
// What to divide each matrix by so that its squares neither overflow nor vanish: [..., 1, 1].
Tensor SafeScale(const Tensor& a);

// A Loop whose carried tensors keep their shapes.
Tensors Steps(const Dim& trips, const Tensors& initial, const std::function<Tensors(const Dim&, const Tensors&)>& step);

}  // namespace tsonnx::symbolics::linalg
