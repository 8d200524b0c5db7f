// What a spectrum determines uniquely: singular values and real eigenvalues, rank, pseudo-inverse and least squares.

#include <limits>
#include <string>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/complex_matrices.h"
#include "symbolics/common/jacobi.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics::singular_values {
namespace {

using namespace linalg;

Tensor ReadMaybeHermitian(Call& call) {
  const Tensor a = MatrixAt(call, 0);
  return call.flag("hermitian", false) ? SymmetricFromLower(HermitianAsReal(a)) : AsReal(a);
}

// Of the values of the first argument as a real matrix.
Tensor OwnValues(Call& call, const Tensor& values) {
  return IsComplex(MatrixAt(call, 0).dtype()) ? EachOnce(values) : values;
}

Value SingularValuesOf(Call& call) {
  const Tensor a = MatrixAt(call, 0);
  return Cast(SingularValues(a), StoredAs(a.dtype()));
}

Value SymmetricEigenvalues(Call& call) {
  const auto [matrix, shift] = ShiftedToPositive(call);
  return OwnValues(call, Cast(Flip(SingularValues(matrix), {-1}) - shift, StoredAs(MatrixAt(call, 0).dtype())));
}

Tensor DefaultTolerance(const Tensor& a) {
  const double epsilon =
      a.dtype() == kFloat32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  return Cast(IntTensor(a.context(), Max(a.size(-2), a.size(-1))), kFloat64) * epsilon;
}

// Which singular values of the first argument count, by whichever of `atol`, `rtol`, `tol` and `rcond` the call has.
Tensor AboveTolerance(Call& call, const Tensor& values) {
  if (TargetHas(call, Fault::kNarrowKernels))
    RefuseForTarget(call, "has no float64 to tell a small singular value from 0");
  const auto read = [&](std::string_view name) { return Unsqueeze(Cast(call.tensor(name), kFloat64), -1); };
  if (call.has("tol")) return values > read("tol");
  const Tensor largest = LargestOrZero(values, /*keepdim=*/true);
  if (call.has("rcond")) return values > largest * read("rcond");
  const Tensor relative = call.has("rtol") ? read("rtol") : DefaultTolerance(RealPart(MatrixAt(call, 0)));
  if (!call.has("atol")) return values > largest * relative;
  const Tensor absolute = read("atol");
  return values > Maximum(absolute, largest * (call.has("rtol") ? relative : Where(absolute > 0, 0, relative)));
}

Tensor CountOf(const Tensor& kept) { return Sum(Cast(kept, kInt64), {-1}); }

Value Rank(Call& call) {
  const Tensor a = ReadMaybeHermitian(call);
  return CountOf(AboveTolerance(call, OwnValues(call, SingularValues(a))));
}

Tensor PseudoInverse(const SingularTriplets& a, const Tensor& kept) {
  const Tensor inverted = Unsqueeze(Where(kept, 1 / a.values, 0), -2);
  return MatrixProduct(Transposed(a.right) * inverted, a.left);
}

Value PseudoInverseOf(Call& call) {
  const Tensor a = ReadMaybeHermitian(call);
  const SingularTriplets triplets = Decompose(a);
  return AsComplexIf(IsComplex(MatrixAt(call, 0).dtype()),
                     Cast(PseudoInverse(triplets, AboveTolerance(call, triplets.values)), a.dtype()));
}

// Each of LAPACK's drivers leaves some results empty.
Value LeastSquares(Call& call) {
  const std::string driver = call.string("driver", "gelsy");
  const Tensor self = MatrixAt(call, 0);
  const Tensor a = AsReal(self);
  const Tensor vectors = AreVectors(self, call.tensor("b"));
  const Tensor columns =
      OnEachPart(call.tensor("b"), [&](const Tensor& part) { return VectorsAsColumns(vectors, self, part); });
  const Tensor b = Cast(AsReal(columns), kFloat64);
  const SingularTriplets triplets = Decompose(a);
  if (call.has("rcond")) Require(call.real("rcond") >= 0, "a negative `rcond` is not supported");
  const Tensor kept = driver == "gels" ? triplets.values > 0 : AboveTolerance(call, triplets.values);
  const Tensor x = MatrixProduct(PseudoInverse(triplets, kept), b);

  const Tensor empty = Full(call, {0}, 0, a.dtype());
  const auto residuals = [&] {
    const Tensor error = MatrixProduct(Cast(a, kFloat64), x) - b;
    return Tensors{OwnValues(call, Cast(Sum(error * error, {-2}), a.dtype()))};
  };
  const Scalar is_tall = python::IsLess(call, a.size(-1), a.size(-2));
  const Scalar has_residuals = driver == "gelsy"  ? false
                               : driver == "gels" ? is_tall
                                                  : python::And(is_tall, Scalar::Of(All(Flatten(kept), {0})));
  const Tensor values = TopK(triplets.values, a.rank() - 2, ShorterSide(a), /*descending=*/true).values;
  const bool is_complex = IsComplex(self.dtype());
  const auto like_b = [&](const Tensor& part) { return ColumnsAsVectors(vectors, part); };
  return Tuple{{OnEachPart(AsComplexIf(is_complex, Cast(x, a.dtype())), like_b),
                If(has_residuals.ToTensor(call, kBool), residuals, [&] { return Tensors{empty}; })[0],
                driver == "gels" ? Cast(empty, kInt64)
                : is_complex     ? CountOf(kept) / 2
                                 : CountOf(kept),
                driver == "gelsd" || driver == "gelss" ? OwnValues(call, Cast(values, a.dtype())) : empty}};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::linalg_svdvals", SingularValuesOf).TakingComplex();
  registry.Add("aten::linalg_eigvalsh", SymmetricEigenvalues).TakingComplex();
  registry
      .Add({"aten::linalg_matrix_rank", "aten::linalg_matrix_rank.tol_tensor",
            "aten::linalg_matrix_rank.atol_rtol_float", "aten::linalg_matrix_rank.atol_rtol_tensor"},
           Rank)
      .TakingComplex();
  registry
      .Add({"aten::linalg_pinv", "aten::linalg_pinv.rcond_tensor", "aten::linalg_pinv.atol_rtol_float",
            "aten::linalg_pinv.atol_rtol_tensor", "aten::pinverse"},
           PseudoInverseOf)
      .TakingComplex()
      .WithContiguousResult();
  registry.Add("aten::linalg_lstsq", LeastSquares).TakingComplex().WithContiguousResult(false);

  registry.Decline({"aten::linalg_eig", "aten::linalg_eigvals", "aten::_linalg_eigvals"},
                   "ONNX has no eigendecomposition",
                   "compute it outside the model, or use linalg.eigh if the matrix is symmetric");
}

}  // namespace tsonnx::symbolics::singular_values
