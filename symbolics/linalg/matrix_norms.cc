// Norms and condition numbers of matrices.

#include <algorithm>
#include <cmath>
#include <string>

#include "symbolics/common/elimination.h"
#include "symbolics/common/jacobi.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::matrix_norms {
namespace {

using namespace linalg;

Tensor LargestOrSmallest(const Tensor& x, double order) {
  return order > 0 ? LargestOrZero(x) : Extremum(Extreme::kMin, x, {x.rank() - 1});
}

double KnownOrder(const Value& order) {
  const std::optional<double> known = order.as<Scalar>().known();
  if (!known) Refuse("the order of the norm is only known at run time");
  return *known;
}

// Over the last two axes. The order is a number, "fro" or "nuc".
Tensor MatrixNorm(const Tensor& a, const Value& order) {
  if (const auto* name = order.get_if<std::string>()) {
    RaiseUnless(*name == "fro" || *name == "nuc", "there is no matrix norm '", *name, "'");
    if (*name == "fro") return VectorNorm(a, 2, {a.rank() - 2, a.rank() - 1});
    return Cast(Sum(SingularValues(a), {-1}), StoredAs(a.dtype()));
  }
  const double p = KnownOrder(order);
  if (std::abs(p) == 2) return Cast(LargestOrSmallest(SingularValues(a), p), StoredAs(a.dtype()));
  RaiseUnless(std::abs(p) == 1 || std::isinf(p), "there is no matrix norm of order ", p);
  return LargestOrSmallest(VectorNorm(a, 1, {a.rank() - (std::isinf(p) ? 1 : 2)}), p);
}

Tensor ReadFloating(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(IsFloating(self.dtype()) || IsComplex(self.dtype()), "a norm needs a floating tensor, not ",
              self.dtype());
  return Cast(self, call.optional_dtype("dtype").value_or(self.dtype()));
}

Ints ReadAxes(Call& call, const Tensor& x) {
  const Ints axes = call.axes("dim", x);
  return axes.empty() || x.rank() == 0 ? AxisRange(0, x.rank()) : axes;
}

Tensor NormOverAxes(Call& call, const Tensor& x, const Value& order) {
  Ints axes = ReadAxes(call, x);
  RaiseUnless(axes.size() == 2, "a matrix norm needs two axes");
  const Ints matrix_last = AxesLast(axes, x.rank());
  const Tensor norm = MatrixNorm(OnEachPart(x, [&](const Tensor& part) { return Permute(part, matrix_last); }), order);
  std::ranges::sort(axes);
  return call.flag("keepdim") ? Unsqueeze(norm, axes) : norm;
}

Value Norm(Call& call) {
  const Tensor x = ReadFloating(call);
  const Value& order = call.value("ord");
  const Ints axes = ReadAxes(call, x);
  if (order.is<None>()) return VectorNorm(x, 2, axes, call.flag("keepdim"));
  if (order.is<Scalar>() && axes.size() < 2) return VectorNorm(x, KnownOrder(order), axes, call.flag("keepdim"));
  return NormOverAxes(call, x, order);
}

Tensor ConditionNumber(const Tensor& matrix, const Value& order) {
  if (order.is<Scalar>() && std::abs(KnownOrder(order)) == 2) {
    const Tensor values = SingularValues(matrix);
    const Tensor largest = Select(values, -1, 0);
    const Tensor smallest = Select(values, -1, -1);
    return Cast(KnownOrder(order) > 0 ? largest / smallest : smallest / largest, StoredAs(matrix.dtype()));
  }
  const Tensor a = AsSquare(matrix);
  const Lu lu = FactorLu(a);
  const Tensor norm = MatrixNorm(a, order);
  const Tensor product = norm * MatrixNorm(Inverse(lu), order);
  return Where(IsNaN(product) | Any(IsZero(Diagonal(lu.packed)), {-1}), kInfinity, product);
}

Value Condition(Call& call) {
  const Tensor a = MatrixAt(call, 0);
  const Value order = call.has("p") ? call.value("p") : 2;
  return If(
      Eq(IntTensor(call, ShorterSide(a)), 0), [&] { return Tensors{Full(call, BatchOf(a), 0, StoredAs(a.dtype()))}; },
      [&] { return Tensors{ConditionNumber(a, order)}; })[0];
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::linalg_norm", "aten::linalg_norm.ord_str"}, Norm).TakingComplex();
  registry
      .Add({"aten::linalg_matrix_norm", "aten::linalg_matrix_norm.str_ord"},
           [](Call& call) { return NormOverAxes(call, ReadFloating(call), call.value("ord")); })
      .TakingComplex();
  registry
      .Add({"aten::nuclear_norm", "aten::nuclear_norm.dim"},
           [](Call& call) { return NormOverAxes(call, ReadFloating(call), std::string("nuc")); })
      .TakingComplex();
  registry.Add({"aten::linalg_cond", "aten::linalg_cond.p_str"}, Condition).TakingComplex();
}

}  // namespace tsonnx::symbolics::matrix_norms
