#include "symbolics/common/linear.h"

#include <algorithm>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/movement.h"

namespace tsonnx::symbolics {
namespace {

// Whether `size` can be 1 while `other` is 0.
bool MayMeetEmptyBatch(const Dim& size, const Dim& other) {
  return Possibly(Equal(size, 1)) && Possibly(Equal(other, 0)) && Possibly(Equal(size - other, 1));
}

// ONNX Runtime cannot broadcast a batch of 1 against a batch of 0, so such axes of `x` are expanded beforehand.
// With `always`, so is any other batch axis of 1.
Tensor SpreadOverBatch(const Tensor& x, const Tensor& other, bool always) {
  const int64_t rank = std::max(x.rank(), other.rank());
  Dims shape = x.shape();
  shape.insert(shape.begin(), rank - x.rank(), 1);
  bool spread = false;
  for (int64_t axis = -other.rank(); axis < -2; ++axis) {
    const Dim wanted = other.size(axis);
    Dim& size = shape[rank + axis];
    const Dim common = Broadcast(size, wanted);
    if (common == size || !((always && size == 1) || MayMeetEmptyBatch(size, wanted))) continue;
    size = common;
    spread = true;
  }
  return spread ? Expand(x, shape) : x;
}

// With an inner size of 0, ONNX Runtime clears only the first matrix of a batch.
Tensor BatchedMatMul(const Tensor& a, const Tensor& b) {
  Tensor product = MatMul(a, b);
  if (product.rank() <= 2) return product;
  for (const Dim& inner : {a.size(-1), b.size(-2)}) {
    const auto vanishes_too = [&](const Dim& size) { return Provably(LessOrEqual(size, inner)); };
    if (Provably(Greater(inner, 0)) || std::ranges::any_of(product.shape(), vanishes_too)) return product;
  }
  return Where(IntTensor(a.context(), b.size(-2)) > 0, product, 0);
}

Tensor RealProduct(const Tensor& a, const Tensor& b) {
  if (!a.has_rank() || !b.has_rank()) return MatMul(a, b);
  RaiseUnless(a.rank() > 0 && b.rank() > 0, "both arguments to matmul need to be at least 1D");
  if (!TargetHas(a.context(), Fault::kEmptyOperands) || (!MayBeEmpty(a) && !MayBeEmpty(b))) return MatMul(a, b);
  if (b.rank() == 2) return BatchedMatMul(a, b);
  // ONNX Runtime's kernels for vectors leave the result unwritten, or fail, when an operand is empty.
  if (b.rank() == 1) return Squeeze(BatchedMatMul(a, Unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return Squeeze(RealProduct(Unsqueeze(a, 0), b), -2);
  // With an inner size of 0, it also takes the result's batch from the left operand alone.
  const Tensor left = SpreadOverBatch(a, b, a.rank() >= b.rank() && Possibly(Equal(a.size(-1), 0)));
  return BatchedMatMul(left, SpreadOverBatch(b, a, false));
}

}  // namespace

Tensor MatrixProduct(const Tensor& a, const Tensor& b) {
  RaiseUnless(a.dtype() == b.dtype(), "expected both matrices to have the same dtype, but got ", a.dtype(), " and ",
              b.dtype());
  return Multilinear({a, b}, [](const Tensors& real) { return RealProduct(real[0], real[1]); });
}

Tensor Linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  const bool matrices = x.has_rank() && x.rank() == 2 && weight.rank() == 2 && (!bias || bias->rank() <= 2);
  if (matrices && IsFloating(x.dtype()) && x.dtype() == weight.dtype()) {
    return Emit("Gemm", {x, weight, bias}, {{"transB", 1}});
  }
  Tensor product = Multilinear({x, weight}, [](const Tensors& real) {
    return MatrixProduct(real[0], real[1].rank() == 2 ? Transpose(real[1], 0, 1) : real[1]);
  });
  if (!bias) return product;
  return OnEachPart(product, *bias, [](const Tensor& a, const Tensor& b) { return a + b; });
}

Tensor ContractLastWithFirst(const Tensor& a, const Tensor& b, int64_t batch, int64_t summed) {
  const auto sizes = [](const Tensor& x, int64_t begin, int64_t end) {
    const Dims shape = x.shape();
    return Dims(shape.begin() + begin, shape.begin() + end);
  };
  const int64_t first_summed = a.rank() - summed;
  const Dims rows = sizes(a, batch, first_summed);
  const Dims columns = sizes(b, batch + summed, b.rank());
  const Dims depth = ir::BroadcastShapes(sizes(a, first_summed, a.rank()), sizes(b, batch, batch + summed));
  const Tensor left = Expand(a, Spliced(a.shape(), first_summed, a.rank(), depth));
  const Tensor right = Expand(b, Spliced(b.shape(), batch, batch + summed, depth));
  // Without a batch, MatMul takes the rows as they are.
  const Dims leading = Joined(sizes(a, 0, batch), batch == 0 ? rows : Dims{ir::Product(rows)});
  const Tensor product =
      MatrixProduct(Reshape(left, Joined(leading, {ir::Product(depth)})),
                    Reshape(right, Joined(sizes(b, 0, batch), {ir::Product(depth), ir::Product(columns)})));
  return Reshape(product, Joined(sizes(product, 0, batch), Joined(rows, columns)));
}

Tensor Multilinear(Tensors operands, const std::function<Tensor(const Tensors&)>& product) {
  const auto found = std::ranges::find_if(operands, [](const Tensor& x) { return IsComplex(x.dtype()); });
  if (found == operands.end()) return product(operands);
  const Tensor imag = ImagPart(*found);
  *found = RealPart(*found);
  const Tensor of_real = Multilinear(operands, product);
  *found = imag;
  const Tensor of_imag = Multilinear(operands, product);
  if (!IsComplex(of_real.dtype())) return MakeComplex(of_real, of_imag);
  return MakeComplex(RealPart(of_real) - ImagPart(of_imag), ImagPart(of_real) + RealPart(of_imag));
}

}  // namespace tsonnx::symbolics
