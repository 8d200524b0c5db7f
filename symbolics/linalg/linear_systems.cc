// LU and Cholesky factors, and what follows from them: solutions, inverses and determinants.

#include <algorithm>

#include "lib/lowering/context.h"
#include "symbolics/common/complex_math.h"
#include "symbolics/common/complex_matrices.h"
#include "symbolics/common/elimination.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::linear_systems {
namespace {

using namespace linalg;

Tensor ProductOfLanes(const Tensor& x) { return Reduce("ReduceProd", Prefixed(1, x), {-1}); }

Tensor LuInfo(const Lu& lu) { return Info(IsZero(Diagonal(lu.packed))); }

Tensor PivotsFromOne(const Lu& lu) { return Cast(lu.pivots + 1, kInt32); }

Lu ReadLu(Call& call, const Tensor& packed, std::string_view pivots) {
  return {packed, Cast(call.tensor(pivots), kInt64) - 1};
}

// The result alone, or for an `_ex` form with its `info`.
Value WithInfo(Call& call, const Tensor& result, const std::function<Tensor()>& info) {
  call.ignore({"check_errors"});
  return call.schema().returns == 1 ? Value(result) : Tuple{{result, info()}};
}

Value LuFactor(Call& call) {
  call.ignore({"check_errors"});
  const Lu lu = FactorLu(MatrixAt(call, 0));
  Tuple results{{lu.packed, PivotsFromOne(lu)}};
  if (call.schema().returns == 3) results.items.emplace_back(LuInfo(lu));
  return results;
}

Tuple Unpack(const Lu& lu, bool pivots, bool data) {
  const Tensor& a = lu.packed;
  const Tensor empty = Cast(Full(a.context(), {0}, 0, StoredAs(a.dtype())), a.dtype());
  Tuple results{{empty, empty, empty}};
  if (pivots) results.items[0] = Cast(Eq(RowNumbers(a), Transposed(RowOrder(lu))), a.dtype());
  if (data) {
    const Tensor left = FirstOf(a, -1, ShorterSide(a));
    results.items[1] = Either(Eq(RowNumbers(left), ColumnNumbers(left)), NumberLike(a, 1), LowerTriangle(left));
    results.items[2] = UpperTriangle(FirstOf(a, -2, ShorterSide(a)));
  }
  return results;
}

Value LuUnpack(Call& call) {
  return Unpack(ReadLu(call, MatrixAt(call, 0), "LU_pivots"), call.flag("unpack_pivots"), call.flag("unpack_data"));
}

// x @ a = b is a.mH @ x.mH = b.mH.
Tensor SolveOnEitherSide(const Lu& lu, const Tensor& b, bool left, bool adjoint = false) {
  return AdjointIf(!left, SolveLu(lu, AdjointIf(!left, b), adjoint == left));
}

Value LuSolve(Call& call) {
  const Lu lu = ReadLu(call, SquareAt(call, 0), "pivots");
  return SolveOnEitherSide(lu, MatrixAt(call, 2), call.flag("left"), call.flag("adjoint"));
}

Value OldLuSolve(Call& call) {
  const Lu lu = ReadLu(call, SquareAt(call, 1), "LU_pivots");
  return SolveLu(lu, MatrixAt(call, 0));
}

Value Solve(Call& call) {
  const Tensor a = SquareAt(call, 0);
  const Lu lu = FactorLu(a);
  const Tensor b = call.tensor("B");
  const Tensor vectors = AreVectors(RealPart(a), RealPart(b));
  const Tensor columns =
      OnEachPart(b, [&](const Tensor& part) { return VectorsAsColumns(vectors, RealPart(a), part); });
  const Tensor x = SolveOnEitherSide(lu, columns, call.flag("left"));
  return WithInfo(call, OnEachPart(x, [&](const Tensor& part) { return ColumnsAsVectors(vectors, part); }),
                  [&] { return LuInfo(lu); });
}

Value SolveWithTriangle(Call& call) {
  const bool right = !call.flag("left");
  const Tensor a = TransposedIf(right, SquareAt(call, 0));
  const Triangle triangle{.upper = call.flag("upper") != right, .unit_diagonal = call.flag("unitriangular")};
  return TransposedIf(right, SolveTriangular(a, TransposedIf(right, MatrixAt(call, 1)), triangle));
}

Value OldSolveWithTriangle(Call& call) {
  const bool transpose = call.flag("transpose");
  const Tensor a = SquareAt(call, 1);
  const Triangle triangle{.upper = call.flag("upper") != transpose, .unit_diagonal = call.flag("unitriangular")};
  const Tensor given = TransposedIf(transpose, a);
  const Tensor x = SolveTriangular(given, MatrixAt(call, 0), triangle);
  return Tuple{{x, BroadcastTo(a, Joined(BatchOf(x), {a.size(-1), a.size(-1)}))}};
}

Value Invert(Call& call) {
  const Tensor a = SquareAt(call, 0);
  const Lu lu = FactorLu(a);
  return WithInfo(call, Inverse(lu), [&] { return LuInfo(lu); });
}

Tensor Reshaped(const Tensor& z, const Dims& shape) {
  return OnEachPart(z, [&](const Tensor& part) { return Reshape(part, shape); });
}

Value TensorInverse(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t split = call.integer("ind");
  RaiseUnless(split > 0 && split <= self.rank(), "`ind` is out of range");
  Dims shape = self.shape();
  const Dim side = Product(std::span(shape).first(split));
  std::ranges::rotate(shape, shape.begin() + split);
  return Reshaped(Inverse(FactorLu(Reshaped(self, {side, side}))), shape);
}

Value TensorSolve(Call& call) {
  Tensor self = call.tensor("self");
  const Tensor other = call.tensor("other");
  const Ints order = AxesLast(call.axes("dims", self), self.rank());
  self = OnEachPart(self, [&](const Tensor& part) { return Permute(part, order); });
  RaiseUnless(other.rank() <= self.rank(), "`other` has too many dimensions");
  const Dim side = other.numel();
  const Lu lu = FactorLu(Reshaped(self, {side, side}));
  return Reshaped(SolveLu(lu, Reshaped(other, {side, 1})), Spliced(self.shape(), 0, other.rank(), {}));
}

// Numbers whose product is the determinant: the diagonal of U, negated at each swap.
Tensor DeterminantFactors(const Tensor& a) {
  const Lu lu = FactorLu(a);
  return OnEachPart(Diagonal(lu.packed),
                    [&](const Tensor& part) { return Where(Eq(lu.pivots, ColumnNumbers(a)), part, -part); });
}

// The logarithm of the magnitude, and the angle.
std::pair<Tensor, Tensor> PolarDeterminant(const Tensor& a) {
  const Tensor factors = DeterminantFactors(a);
  return {Sum(Log(Magnitude(factors)), {-1}), Sum(ComplexAngle(factors), {-1})};
}

Value ComplexLogDeterminant(Call& call) {
  const auto [magnitude, angle] = PolarDeterminant(SquareAt(call, 0));
  const Tensor sign = FromPolar(Cast(magnitude > -kInfinity, angle.dtype()), angle);
  return call.schema().returns == 1 ? Value(MakeComplex(magnitude, ComplexAngle(sign))) : Tuple{{sign, magnitude}};
}

Value Determinant(Call& call) {
  const Tensor a = SquareAt(call, 0);
  if (IsComplex(a.dtype())) {
    const auto [magnitude, angle] = PolarDeterminant(a);
    return FromPolar(Exp(magnitude), angle);
  }
  const bool has_kernel =
      a.dtype() == kFloat32 && Provably(Less(0, a.size(-1))) && !call.context().settings().target.Lacks("Det");
  return has_kernel ? Emit("Det", {a}) : ProductOfLanes(DeterminantFactors(a));
}

Value LogDeterminant(Call& call) {
  if (IsComplex(SquareAt(call, 0).dtype())) return ComplexLogDeterminant(call);
  const Tensor factors = DeterminantFactors(SquareAt(call, 0));
  const Tensor sign = ProductOfLanes(Signum(factors));
  const Tensor magnitude = Sum(Log(Abs(factors)), {-1});
  return call.schema().returns == 1 ? Value(Where(sign < 0, kNaN, magnitude)) : Tuple{{sign, magnitude}};
}

// A complex matrix has two rows for each of its own.
Tensor InOwnRows(const Tensor& info, const Tensor& a) { return IsComplex(a.dtype()) ? (info + 1) / 2 : info; }

Value Cholesky(Call& call) {
  const bool upper = call.flag("upper");
  const Tensor given = SquareAt(call, 0);
  const Tensor a = TransposedIf(upper, HermitianAsReal(given));
  const Tensor columns = ColumnNumbers(a);
  const Tensor packed = Steps(a.size(-1), {a}, [&](const Dim& k, const Tensors& carried) {
    const Tensor& rest = carried[0];
    const Tensor column = Column(rest, k);
    const Tensor factor = column / Sqrt(Row(column, k));
    return Tensors{Where(Eq(columns, k), factor, Where(columns > k, rest - factor * Transposed(factor), rest))};
  })[0];
  return WithInfo(call, AsComplexIf(IsComplex(given.dtype()), TransposedIf(upper, LowerTriangle(packed))),
                  [&] { return InOwnRows(Info(!(Diagonal(packed) > 0)), given); });
}

Tensor SolveCholesky(const Tensor& factor, const Tensor& b, bool upper) {
  const Tensor halfway = SolveTriangular(TransposedIf(upper, factor), b, {.upper = false});
  return SolveTriangular(TransposedIf(!upper, factor), halfway, {.upper = true});
}

Value CholeskySolve(Call& call) {
  const Tensor factor = SquareAt(call, 1);
  return AsComplexIf(IsComplex(factor.dtype()),
                     SolveCholesky(AsReal(factor), AsReal(MatrixAt(call, 0)), call.flag("upper")));
}

Value CholeskyInverse(Call& call) {
  const Tensor factor = AsReal(SquareAt(call, 0));
  const Tensor identity = Identity(call, factor.size(-1), factor.size(-1), factor.dtype());
  return AsComplexIf(IsComplex(SquareAt(call, 0).dtype()), SolveCholesky(factor, identity, call.flag("upper")));
}

}  // namespace

void Register(Registry& registry) {
  // LAPACK leaves its matrices in column-major order.
  const auto add = [&](Keys keys, Symbolic symbolic) {
    registry.Add(keys, std::move(symbolic)).TakingComplex().WithContiguousResult(false);
  };
  add({"aten::linalg_lu_factor", "aten::linalg_lu_factor_ex", "aten::_lu_with_info"}, LuFactor);
  add({"aten::linalg_lu"}, [](Call& call) { return Unpack(FactorLu(MatrixAt(call, 0)), true, true); });
  add({"aten::lu_unpack"}, LuUnpack);
  add({"aten::linalg_lu_solve"}, LuSolve);
  add({"aten::lu_solve"}, OldLuSolve);
  add({"aten::linalg_solve", "aten::linalg_solve_ex"}, Solve);
  add({"aten::linalg_solve_triangular"}, SolveWithTriangle);
  add({"aten::triangular_solve"}, OldSolveWithTriangle);
  add({"aten::linalg_inv", "aten::linalg_inv_ex", "aten::inverse"}, Invert);
  add({"aten::linalg_tensorinv"}, TensorInverse);
  add({"aten::linalg_tensorsolve"}, TensorSolve);
  add({"aten::linalg_cholesky", "aten::linalg_cholesky_ex", "aten::cholesky"}, Cholesky);
  add({"aten::cholesky_solve"}, CholeskySolve);
  add({"aten::cholesky_inverse"}, CholeskyInverse);
  registry.Add({"aten::linalg_det", "aten::det"}, Determinant).TakingComplex();
  registry.Add({"aten::linalg_slogdet", "aten::slogdet", "aten::logdet"}, LogDeterminant).TakingComplex();

  registry.Decline({"aten::_linalg_det", "aten::_linalg_slogdet", "aten::_linalg_solve_ex"},
                   "the factors that it also returns depend on how the matrix lies in memory",
                   "call the public function in torch.linalg");
}

}  // namespace tsonnx::symbolics::linear_systems
