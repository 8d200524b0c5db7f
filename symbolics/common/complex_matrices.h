#pragma once

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::linalg {

// A complex matrix as a real one of twice the size, with [[re, -im], [im, re]] for each element. Products, inverses and
// conjugate transposes carry over, and each singular value comes twice. A real matrix stays as it is.
Tensor AsReal(const Tensor& a);
Tensor HermitianAsReal(const Tensor& a);               // as in LAPACK, the diagonal counts as real
Tensor AsComplexIf(bool is_complex, const Tensor& a);  // the reverse

Tensor EachOnce(const Tensor& values);  // of the sorted singular values or eigenvalues of such a real matrix

// The rows of a complex matrix as real rows, in which real and imaginary parts take turns. A real matrix stays.
Tensor Interleaved(const Tensor& a);
Tensor DeinterleavedIf(bool is_complex, const Tensor& rows);  // the reverse
Tensor TimesI(const Tensor& rows);                            // of such rows

}  // namespace tsonnx::symbolics::linalg
