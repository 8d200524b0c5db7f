// The QR decomposition by Householder reflections, with LAPACK's signs.

#include <string>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::householder {
namespace {

using namespace linalg;

// Q is the product of the reflections I - tau v v.mT, where each v is a 1 and then a column below the diagonal.
struct Reflections {
  Tensor packed;  // R is the upper triangle
  Tensor tau;     // [..., count]
};

Tensor Reflected(const Tensor& x, const Tensor& v, const Tensor& tau) { return x - tau * v * Sum(v * x, {-2}, true); }

Reflections Triangularize(const Tensor& matrix) {
  const Tensor scale = SafeScale(matrix);
  const Tensor a = Cast(matrix, kFloat64) / Cast(scale, kFloat64);
  const Tensor rows = RowNumbers(a);
  const Tensor columns = ColumnNumbers(a);
  const Tensor places = Iota(a.context(), ShorterSide(a));
  const auto reflect = [&](const Dim& k, const Tensors& carried) {
    const Tensor column = Column(carried[0], k);
    const Tensor head = Row(column, k);
    const Tensor tail = Where(rows > k, column, 0);
    const Tensor tail_squared = Sum(tail * tail, {-2}, true);
    const Tensor length = Sqrt(head * head + tail_squared);
    const Tensor image = Where(head < 0, length, -length);
    const Tensor is_done = Eq(tail_squared, 0);
    const Tensor tau = Where(is_done, 0, (image - head) / image);
    const Tensor v = Where(Eq(rows, k), 1, tail / Where(is_done, 1, head - image));
    const Tensor reflected = Where(columns >= k, Reflected(carried[0], v, tau), carried[0]);
    return Tensors{Where(Eq(columns, k) & (rows > k), v, reflected),
                   Where(Eq(places, k), Squeeze(tau, -1), carried[1])};
  };
  const Tensor no_tau = Full(a.context(), Joined(BatchOf(a), {ShorterSide(a)}), 0, kFloat64);
  const Tensors result = Steps(ShorterSide(a), {a, no_tau}, reflect);
  const Tensor packed = Cast(result[0], matrix.dtype());
  return {Where(columns >= rows, packed * scale, packed), Cast(result[1], matrix.dtype())};
}

// Q @ x, or Q.mT @ x.
Tensor Apply(const Reflections& q, const Tensor& x, bool transposed = false) {
  const Dim count = q.tau.size(-1);
  const Tensor rows = RowNumbers(q.packed);
  const Tensor taus = Unsqueeze(q.tau, -1);
  return Steps(count, {x}, [&](const Dim& step, const Tensors& carried) {
    const Dim k = transposed ? step : count - 1 - step;
    const Tensor v = Where(rows > k, Column(q.packed, k), Cast(Eq(rows, k), x.dtype()));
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
  return Tuple{{mode == "r" ? Full(call, {0}, 0, a.dtype()) : FirstColumns(q, inner),
                UpperTriangle(Narrow(q.packed, -2, 0, inner))}};
}

Value HouseholderProduct(Call& call) {
  const Reflections q = ReadReflections(call);
  return FirstColumns(q, q.packed.size(-1));
}

// x @ Q is (Q.mT @ x.mT).mT.
Value MultiplyByQ(Call& call) {
  const bool right = !call.flag("left");
  const Reflections q = ReadReflections(call);
  return TransposedIf(right, Apply(q, TransposedIf(right, MatrixAt(call, 2)), call.flag("transpose") != right));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::geqrf", Geqrf).WithContiguousResult(false);
  registry.Add({"aten::linalg_qr", "aten::qr"}, Qr).WithContiguousResult(false);
  registry.Add({"aten::linalg_householder_product", "aten::orgqr"}, HouseholderProduct).WithContiguousResult(false);
  registry.Add("aten::ormqr", MultiplyByQ).WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::householder
