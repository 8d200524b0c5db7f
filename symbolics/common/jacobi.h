#pragma once

#include "symbolics/common/prelude.h"

// Singular values by one-sided Jacobi rotations. All results are float64.

namespace tsonnx::symbolics::linalg {

// In falling order: [..., min(m, n)].
Tensor SingularValues(const Tensor& a);

// a = left.mT @ diag(values) @ right, in no particular order and with arbitrary signs.
struct SingularTriplets {
  Tensor left;    // [..., min(m, n), m]
  Tensor values;  // [..., min(m, n)]
  Tensor right;   // [..., min(m, n), n]
};
// The vectors of a zero value are arbitrary. Those of a complex matrix are Interleaved.
SingularTriplets Decompose(const Tensor& a);

// The Hermitian matrix that a call's triangle `UPLO` stands for, as a real one, plus `shift` times the identity. That
// makes all eigenvalues positive, so that its singular values and vectors are its eigenvalues and eigenvectors.
struct ShiftedMatrix {
  Tensor matrix;
  Tensor shift;  // [..., 1]
};
ShiftedMatrix ShiftedToPositive(Call& call);

}  // namespace tsonnx::symbolics::linalg
