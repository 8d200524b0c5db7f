#pragma once

#include "symbolics/common/prelude.h"

// Gaussian elimination with partial pivoting, as in LAPACK, of real or complex matrices. A singular matrix gives
// infinities and NaN.

namespace tsonnx::symbolics::linalg {

// The rows may differ from matrix to matrix: int64[..., 1, 1].
Tensor SwapRows(const Tensor& a, const Operand& row, const Tensor& other);

// `b` with the shape of the x of a @ x = b.
Tensor RightHandSide(const Tensor& a, const Tensor& b);

struct Triangle {
  bool upper = false;
  bool unit_diagonal = false;
};
// The x of a @ x = b. Only the triangle is read, and batches broadcast.
Tensor SolveTriangular(const Tensor& a, const Tensor& b, Triangle triangle);

struct Lu {
  Tensor packed;  // U, and below the diagonal L
  Tensor pivots;  // int64[..., min(m, n)]: the row, from 0, that each row was swapped with in turn
};
Lu FactorLu(const Tensor& a);

// Which row of the matrix each row of its factors belongs to: int64[..., m, 1].
Tensor RowOrder(const Lu& lu);

// The x of a @ x = b, or of a.mH @ x = b.
Tensor SolveLu(const Lu& lu, const Tensor& b, bool adjoint = false);
Tensor Inverse(const Lu& lu);

}  // namespace tsonnx::symbolics::linalg
