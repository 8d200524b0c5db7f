// The QR decomposition by Householder reflections, with LAPACK's signs.

#include <string>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::householder {
namespace {

using namespace linalg;

// Q is the product of the reflections I - tau v v.mH, where each v is a 1 and then a column below the diagonal.
struct Reflections {
  Tensor packed;  // R is the upper triangle
  Tensor tau;     // [..., count]
};

Tensor Reflected(const Tensor& x, const Tensor& v, const Tensor& tau) {
  const Tensor along = OnEachPart(Times(Conjugate(v), x), [](const Tensor& part) { return Sum(part, {-2}, true); });
  return Minus(x, Times(Times(tau, v), along));
}

Reflections Triangularize(const Tensor& matrix) {
  const Tensor scale = Cast(SafeScale(Magnitude(matrix)), kFloat64);
  const Tensor a = OnEachPart(matrix, [&](const Tensor& part) { return Cast(part, kFloat64) / scale; });
  const Tensor rows = RowNumbers(a);
  const Tensor columns = ColumnNumbers(a);
  const Tensor places = Iota(a.context(), ShorterSide(a));
  const Tensor zero = NumberLike(a, 0);
  const Tensor one = NumberLike(a, 1);
  const auto reflect = [&](const Dim& k, const Tensors& carried) {
    const Tensor column = Column(carried[0], k);
    const Tensor head = Row(column, k);
    const Tensor tail = Either(rows > k, column, zero);
    // What the reflection must remove: the tail, and the imaginary part of the head.
    Tensor excess = Sum(RealPart(Times(Conjugate(tail), tail)), {-2}, true);
    if (IsComplex(a.dtype())) excess = excess + (ImagPart(head) * ImagPart(head));
    const Tensor length = Sqrt((RealPart(head) * RealPart(head)) + excess);
    const Tensor image = Cast(Where(RealPart(head) < 0, length, -length), a.dtype());
    const Tensor is_done = Eq(excess, 0);
    const Tensor tau = Either(is_done, zero, Over(Minus(image, head), image));
    const Tensor v = Either(Eq(rows, k), one, Over(tail, Either(is_done, one, Minus(head, image))));
    const Tensor reflected = Either(columns >= k, Reflected(carried[0], v, Conjugate(tau)), carried[0]);
    return Tensors{
        Either(Eq(columns, k) & (rows > k), v, reflected),
        Either(Eq(places, k), OnEachPart(tau, [](const Tensor& part) { return Squeeze(part, -1); }), carried[1])};
  };
  const Tensor no_tau = BroadcastTo(zero, Joined(BatchOf(a), {ShorterSide(a)}));
  const Tensors result = Steps(ShorterSide(a), {a, no_tau}, reflect);
  const Tensor packed =
      OnEachPart(result[0], [&](const Tensor& part) { return Where(columns >= rows, part * scale, part); });
  return {Cast(packed, matrix.dtype()), Cast(result[1], matrix.dtype())};
}

// Q @ x, or Q.mH @ x.
Tensor Apply(const Reflections& q, const Tensor& x, bool adjoint = false) {
  const Dim count = q.tau.size(-1);
  const Tensor rows = RowNumbers(q.packed);
  const Tensor taus =
      OnEachPart(adjoint ? Conjugate(q.tau) : q.tau, [](const Tensor& part) { return Unsqueeze(part, -1); });
  return Steps(count, {x}, [&](const Dim& step, const Tensors& carried) {
    const Dim k = adjoint ? step : count - 1 - step;
    const Tensor v = Either(rows > k, Column(q.packed, k), Cast(Eq(rows, k), x.dtype()));
    return Tensors{Reflected(carried[0], v, Row(taus, k))};
  })[0];
}

Tensor FirstColumns(const Reflections& q, const Dim& count) {
  const Tensor& a = q.packed;
  const Tensor identity = Identity(a.context(), a.size(-2), count, a.dtype());
  return Apply(q, BroadcastTo(identity, Joined(BatchOf(a), {a.size(-2), count})));
}

Reflections ReadReflections(Call& call) { return {MatrixAt(call, 0), TensorAt(call, 1)}; }

Value Geqrf(Call& call) {
  const Reflections q = Triangularize(MatrixAt(call, 0));
  return Tuple{{q.packed, q.tau}};
}

Value Qr(Call& call) {
  const std::string mode = call.string("mode", call.flag("some", true) ? "reduced" : "complete");
  RaiseUnless(mode == "reduced" || mode == "complete" || mode == "r", "`mode` cannot be '", mode, "'");
  const Tensor a = MatrixAt(call, 0);
  const Reflections q = Triangularize(a);
  const Dim inner = mode == "complete" ? a.size(-2) : ShorterSide(a);
  return Tuple{{mode == "r" ? BroadcastTo(NumberLike(a, 0), {0}) : FirstColumns(q, inner),
                UpperTriangle(FirstOf(q.packed, -2, inner))}};
}

Value HouseholderProduct(Call& call) {
  const Reflections q = ReadReflections(call);
  return FirstColumns(q, q.packed.size(-1));
}

// x @ Q is (Q.mH @ x.mH).mH.
Value MultiplyByQ(Call& call) {
  const bool right = !call.flag("left");
  const Reflections q = ReadReflections(call);
  return AdjointIf(right, Apply(q, AdjointIf(right, MatrixAt(call, 2)), call.flag("transpose") != right));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::geqrf", Geqrf).TakingComplex().WithContiguousResult(false);
  registry.Add({"aten::linalg_qr", "aten::qr"}, Qr).TakingComplex().WithContiguousResult(false);
  registry.Add({"aten::linalg_householder_product", "aten::orgqr"}, HouseholderProduct)
      .TakingComplex()
      .WithContiguousResult(false);
  registry.Add("aten::ormqr", MultiplyByQ).TakingComplex().WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::householder
