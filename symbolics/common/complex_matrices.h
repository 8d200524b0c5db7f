#pragma once

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::linalg {

// A complex matrix as a real one of twice the size, with [[re, -im], [im, re]] for each element. Products, inverses and
// conjugate transposes carry over, and each singular value comes twice. A real matrix stays as it is.
Tensor AsReal(const Tensor& a);
Tensor HermitianAsReal(const Tensor& a);               // as in LAPACK, the diagonal counts as real
Tensor AsComplexIf(bool is_complex, const Tensor& a);  // the reverse

// Complex numbers whose product is the determinant: [..., n].
Tensor ComplexDeterminantFactors(const Tensor& a);

}  // namespace tsonnx::symbolics::linalg
