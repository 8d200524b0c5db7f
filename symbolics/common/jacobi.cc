#include "symbolics/common/jacobi.h"

#include <functional>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/complex_matrices.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/matrices.h"
#include "symbolics/common/movement.h"

namespace tsonnx::symbolics::linalg {
namespace {

// Convergence is quadratic, and takes about ten sweeps for a large matrix.
constexpr int64_t kMaxSweeps = 60;
// Two rows count as orthogonal below this cosine, or when their product is noise beside the largest element, 1.
constexpr double kOrthogonal = 1e-14;
constexpr double kNegligible = 1e-40;

Tensor Dot(const Tensor& p, const Tensor& q, const Dim& width) { return Sum(Narrow(p * q, -1, 0, width), {-1}, true); }

// Each complex row of `q` times the phase that makes its product with that of `p` real.
Tensor InPhase(const Tensor& p, const Tensor& q, const Dim& width) {
  const Tensor turned = TimesI(q);
  const Tensor along = Dot(p, q, width);
  const Tensor across = Dot(p, turned, width);
  const Tensor length = Sqrt(along * along + across * across);
  return Where(length > kNegligible, (along * q + across * turned) / length, q);
}

// Makes each row of `p` orthogonal to that of `q` in its first `width` columns. Gives both, and whether any turned.
Tensors Rotate(const Tensor& p, const Tensor& q, const Dim& width) {
  const Tensor pp = Dot(p, p, width);
  const Tensor qq = Dot(q, q, width);
  const Tensor pq = Dot(p, q, width);
  const Tensor turns = Abs(pq) > Sqrt(pp * qq) * kOrthogonal + kNegligible;
  const Tensor cotangent = (qq - pp) / (pq * 2);  // of twice the angle
  const Tensor root = Sqrt(cotangent * cotangent + 1);
  const Tensor tangent = Where(turns, 1 / (cotangent + Where(cotangent < 0, -root, root)), 0);
  const Tensor cosine = 1 / Sqrt(tangent * tangent + 1);
  return {cosine * (p - tangent * q), cosine * (q + tangent * p), Any(Flatten(turns), {0})};
}

// Rotates pairs of rows until all are orthogonal. They meet as in a round-robin tournament: the first half faces the
// second half in reverse, and after each round all but the first move on one seat. A sweep brings them back home.
Tensor OrthogonalizeRows(const Tensor& matrix, const Dim& width, bool is_complex = false) {
  Context& context = matrix.context();
  const Dim count = matrix.size(-2);
  const Dim half = CeilDiv(count, 2);
  const Dim last = 2 * half - 1;
  const Tensor bye = Full(context, Joined(BatchOf(matrix), {2 * half - count, matrix.size(-1)}), 0, kFloat64);
  const Tensor seated = AssumeShape(Concat({matrix, bye}, -2), Joined(BatchOf(matrix), {2 * half, matrix.size(-1)}));

  const Tensor near = Iota(context, half);
  const Tensor far = last - near;
  const Tensor seats = Iota(context, 2 * half);
  const Tensor previous = Where(Eq(seats, 0), 0, Where(Eq(seats, last), 1, seats + 1));
  const Tensor sources = Where(previous < half, previous, (half + last) - previous);
  const auto play_round = [&](const Dim&, const Tensors& state) {
    const Tensor p = Gather(state[0], -2, near);
    const Tensor q = Gather(state[0], -2, far);
    const Tensors rotated = Rotate(p, is_complex ? InPhase(p, q, width) : q, width);
    return Tensors{Gather(Concat({rotated[0], rotated[1]}, -2), -2, sources), state[1] | rotated[2]};
  };
  const Tensors settled = While(
      {seated, Full(context, {}, true, kBool), IntTensor(context, 0)},
      [](const Tensors& state) { return state[1] & (state[2] < kMaxSweeps); },
      [&](const Tensors& state) {
        const Tensors swept = Steps(Max(last, 0), {state[0], Full(context, {}, false, kBool)}, play_round);
        return Tensors{swept[0], swept[1], state[2] + 1};
      });
  return Narrow(settled[0], -2, 0, count);
}

Tensors IfWide(const Tensor& a, const std::function<Tensors()>& wide, const std::function<Tensors()>& tall) {
  const Tensor rows = IntTensor(a.context(), a.size(-2));
  return If(rows <= a.size(-1), wide, tall);
}

// The matrix or its transpose, whichever has fewer rows, as float64.
Tensor Wide(const Tensor& a) {
  const Tensor wide = IfWide(a, [&] { return Tensors{a}; }, [&] { return Tensors{Transposed(a)}; })[0];
  return AssumeShape(Cast(wide, kFloat64), Joined(BatchOf(a), {ShorterSide(a), Max(a.size(-2), a.size(-1))}));
}

}  // namespace

Tensor SingularValues(const Tensor& a) {
  if (IsComplex(a.dtype())) return EachOnce(SingularValues(AsReal(a)));
  const Tensor wide = Wide(a);
  const Tensor scale = SafeScale(wide);
  const Tensor rows = OrthogonalizeRows(wide / scale, wide.size(-1));
  const Tensor lengths = Squeeze(Sqrt(Dot(rows, rows, rows.size(-1))) * scale, -1);
  return TopK(lengths, lengths.rank() - 1, ShorterSide(a), /*descending=*/true).values;
}

SingularTriplets Decompose(const Tensor& a) {
  const bool is_complex = IsComplex(a.dtype());
  const int64_t parts = is_complex ? 2 : 1;
  const Tensor wide = Interleaved(OnEachPart(a, Wide));
  const Dim count = wide.size(-2);
  const Dim width = wide.size(-1);
  const Tensor scale = SafeScale(wide);
  // The identity beside the matrix records the rotations.
  const Tensor identity =
      BroadcastTo(Identity(a.context(), count, count, kFloat64), Joined(BatchOf(a), {count, count}));
  const Tensor record = is_complex ? Interleaved(Cast(identity, DType::kComplex128)) : identity;
  const Tensor both = OrthogonalizeRows(Concat({wide / scale, record}, -1), width, is_complex);
  const Tensor lengths = Sqrt(Dot(both, both, width));
  const Tensor directions = Narrow(both, -1, 0, width) / Where(Eq(lengths, 0), 1, lengths);
  const Tensor rotation = Interleaved(Conjugate(DeinterleavedIf(is_complex, Narrow(both, -1, width, parts * count))));
  const Tensors sides =
      IfWide(a, [&] { return Tensors{rotation, directions}; }, [&] { return Tensors{directions, rotation}; });
  return {.left = AssumeShape(sides[0], Joined(BatchOf(a), {count, parts * a.size(-2)})),
          .values = Squeeze(lengths * scale, -1),
          .right = AssumeShape(sides[1], Joined(BatchOf(a), {count, parts * a.size(-1)}))};
}

ShiftedMatrix ShiftedToPositive(Call& call) {
  const std::string& triangle = call.string("UPLO");
  const Tensor self = HermitianAsReal(MatrixAt(call, 0));
  const Tensor a = Cast(SymmetricFromLower(TransposedIf(triangle == "U" || triangle == "u", self)), kFloat64);
  const Tensor shift = LargestOrZero(Sum(Abs(a), {-1}), /*keepdim=*/true);
  return {a + (Identity(call, a.size(-1), a.size(-1), kFloat64) * Unsqueeze(shift, -1)), shift};
}

}  // namespace tsonnx::symbolics::linalg
