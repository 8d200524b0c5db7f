#include <algorithm>
#include <functional>
#include <span>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::matrix_products {
namespace {

// Argument `position`, in the dtype of the result if the overload names one.
Tensor Factor(Call& call, size_t position) {
  const Tensor factor = TensorAt(call, position);
  return Cast(factor, call.optional_dtype("out_dtype").value_or(factor.dtype()));
}

// For bmm and its kin, which do not broadcast: saying so spares the nodes for batches that differ.
Tensor WithBatchOf(const Tensor& a, const Tensor& b) {
  if (!a.has_rank() || !b.has_rank() || a.rank() != 3 || b.rank() != 3) return b;
  RaiseUnless(Possibly(Equal(a.size(0), b.size(0))), "expected batches of one size, but got ", a.size(0), " and ",
              b.size(0));
  return AssumeShape(b, WithSize(b.shape(), 0, a.size(0)));
}

Value Product(Call& call) { return MatrixProduct(Factor(call, 0), Factor(call, 1)); }

Value BatchProduct(Call& call) {
  const Tensor a = Factor(call, 0);
  return MatrixProduct(a, WithBatchOf(a, Factor(call, 1)));
}

Value ConjugateDot(Call& call) { return MatrixProduct(Conjugate(call.tensor("self")), call.tensor("other")); }

Value IntProduct(Call& call) { return Emit("MatMulInteger", {call.tensor("self"), call.tensor("mat2")}); }

Value LinearLayer(Call& call) {
  return Linear(call.tensor("input"), call.tensor("weight"), call.optional_tensor("bias"));
}

Value ProductOfAll(Call& call) {
  const Tensors matrices = call.tensors(call.has("tensors") ? "tensors" : "matrices");
  RaiseUnless(!matrices.empty(), "expected one or more matrices");
  Tensor product = matrices.front();
  for (size_t i = 1; i < matrices.size(); ++i) product = MatrixProduct(product, matrices[i]);
  return product;
}

// Sums the products over pairs of axes, of which one may have size 1. The other axes of `a`, then of `b`, remain.
Tensor Contract(const Tensor& a, const Ints& axes_a, const Tensor& b, const Ints& axes_b) {
  RaiseUnless(axes_a.size() == axes_b.size(), "both dimension lists should have the same length");
  const Ints summed_last = AxesLast(axes_a, a.rank());
  return ContractLastWithFirst(Permute(a, summed_last), Permute(b, AxesFirst(axes_b, b.rank())), 0, std::ssize(axes_a));
}

// A symbolic from a product of its first two arguments, which may be complex.
Symbolic OfTwo(std::function<Tensor(Call&, const Tensor&, const Tensor&)> product) {
  return [product = std::move(product)](Call& call) -> Value {
    return Multilinear({TensorAt(call, 0), TensorAt(call, 1)},
                       [&](const Tensors& real) { return product(call, real[0], real[1]); });
  };
}

Tensor TensorDot(Call& call, const Tensor& a, const Tensor& b) {
  return Contract(a, call.axes("dims_self", a), b, call.axes("dims_other", b));
}

Tensor Inner(Call& /*call*/, const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return Contract(a, {a.rank() - 1}, b, {b.rank() - 1});
}

Tensor Outer(Call& /*call*/, const Tensor& a, const Tensor& b) {
  RaiseUnless(a.rank() == 1 && b.rank() == 1, "outer: expected 1-D arguments");
  return Unsqueeze(a, 1) * b;
}

Tensor Kronecker(Call& /*call*/, const Tensor& a, const Tensor& b) {
  const int64_t rank = std::max(a.rank(), b.rank());
  const Tensor blocks = ToRank(a, rank);
  const Tensor block = ToRank(b, rank);
  Ints even;
  Ints odd;
  Dims shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    even.push_back(2 * axis);
    odd.push_back((2 * axis) + 1);
    shape.push_back(blocks.size(axis) * block.size(axis));
  }
  return Reshape(Unsqueeze(blocks, odd) * Unsqueeze(block, even), shape);
}

Tensor CrossAlong(const Tensor& a, const Tensor& b, int64_t axis) {
  const auto next = [&](const Tensor& x) { return Gather(x, axis, IntsTensor(x.context(), {1, 2, 0})); };
  const auto previous = [&](const Tensor& x) { return Gather(x, axis, IntsTensor(x.context(), {2, 0, 1})); };
  return (next(a) * previous(b)) - (previous(a) * next(b));
}

// Along the first of the candidate axes that turns out to have size 3.
Tensor CrossAlongFirst(const Tensor& a, const Tensor& b, std::span<const int64_t> candidates) {
  const auto here = [&] { return Tensors{CrossAlong(a, b, candidates.front())}; };
  const auto later = [&] { return Tensors{CrossAlongFirst(a, b, candidates.subspan(1))}; };
  if (candidates.size() == 1) return here().front();
  return If(Eq(IntTensor(a.context(), a.size(candidates.front())), 3), here, later).front();
}

Tensor Cross(Call& call, const Tensor& a, const Tensor& b) {
  RaiseUnless(a.rank() == b.rank(), "cross: inputs must have the same number of dimensions");
  Ints axes = call.has("dim") ? Ints{call.axis("dim", a)} : AxisRange(0, a.rank());
  std::erase_if(axes,
                [&](int64_t axis) { return !Possibly(Equal(a.size(axis), 3)) || !Possibly(Equal(b.size(axis), 3)); });
  RaiseUnless(!axes.empty(), "cross: the inputs have no such dimension of size 3");
  return CrossAlongFirst(a, b, axes);
}

Value VectorDot(Call& call) {
  return Multilinear({Conjugate(call.tensor("x")), call.tensor("y")}, [&](const Tensors& real) {
    const Tensor products = ToRank(real[0] * real[1], 1);
    return Sum(products, {call.axis("dim", products)});
  });
}

Tensor Scaled(const Tensor& x, const Scalar& factor) {
  if (factor.Is(1)) return x;
  return IsComplex(x.dtype()) ? Times(x, factor.ToTensor(x.context(), x.dtype())) : x * factor;
}

// beta * self, or nothing. With a beta of 0, PyTorch does not read `self`, not even its NaNs.
std::optional<Tensor> Addend(Call& call, DType dtype) {
  const Tensor self = Cast(call.tensor("self"), dtype);
  const Scalar beta = call.scalar("beta");
  if (beta.Is(0)) return std::nullopt;
  if (beta.known()) return Scaled(self, beta);
  return Either(IsZero(beta.ToTensor(call, dtype)), NumberLike(self, 0), Scaled(self, beta));
}

Tensor Accumulate(Call& call, const Tensor& product) {
  const Tensor scaled = Scaled(product, call.scalar("alpha"));
  const std::optional<Tensor> addend = Addend(call, product.dtype());
  return addend ? Plus(*addend, scaled) : scaled;
}

Tensor AddProduct(Call& call) {
  const Tensor a = Factor(call, 1);
  const Tensor b = Factor(call, 2);
  if (a.rank() == 2 && b.rank() == 2 && IsFloating(a.dtype()) && call.scalar("alpha").Is(1)) {
    return Emit("Gemm", {a, b, Addend(call, a.dtype())});
  }
  return Accumulate(call, MatrixProduct(a, WithBatchOf(a, b)));
}

Value ActivatedProduct(Call& call) {
  const Tensor x = AddProduct(call);
  if (!call.flag("use_gelu")) return Relu(x);
  return x.dtype() == kFloat64 ? x * 0.5 * Erfc(x / -std::numbers::sqrt2) : Emit("Gelu", {x});
}

Value AddSumOfProducts(Call& call) {
  return Accumulate(call, Multilinear({call.tensor("batch1"), call.tensor("batch2")},
                                      [](const Tensors& real) { return Contract(real[0], {0, 2}, real[1], {0, 1}); }));
}

Value AddOuter(Call& call) {
  return Accumulate(call, Multilinear({call.tensor("vec1"), call.tensor("vec2")},
                                      [&](const Tensors& real) { return Outer(call, real[0], real[1]); }));
}

Value Bilinear(Call& call) {
  const Tensor first = call.tensor("input1");
  const Tensor rows = Contract(first, {first.rank() - 1}, call.tensor("weight"), {1});
  const Tensor result = Squeeze(MatrixProduct(rows, Unsqueeze(call.tensor("input2"), -1)), -1);
  return call.has("bias") ? result + call.tensor("bias") : result;
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::matmul", "aten::linalg_matmul", "aten::mm", "aten::mm.dtype", "aten::mv", "aten::dot"}, Product)
      .TakingComplex();
  registry.Add({"aten::bmm", "aten::bmm.dtype"}, BatchProduct).TakingComplex();
  registry.Add("aten::vdot", ConjugateDot).TakingComplex();
  registry.Add("aten::_int_mm", IntProduct);
  registry.Add("aten::linear", LinearLayer).TakingComplex();
  registry.Add({"aten::linalg_multi_dot", "aten::chain_matmul"}, ProductOfAll).TakingComplex();
  registry.Add("aten::tensordot", OfTwo(TensorDot)).TakingComplex();
  registry.Add("aten::inner", OfTwo(Inner)).Promoting(Promote::kCommon).TakingComplex();
  registry.Add({"aten::outer", "aten::ger"}, OfTwo(Outer))
      .Promoting(Promote::kCommon, {"self", "vec2"})
      .TakingComplex();
  registry.Add("aten::kron", OfTwo(Kronecker)).Promoting(Promote::kCommon).TakingComplex();
  registry.Add({"aten::cross", "aten::linalg_cross"}, OfTwo(Cross)).TakingComplex();
  registry.Add("aten::linalg_vecdot", VectorDot).TakingComplex();
  registry.Add({"aten::addmm", "aten::addmm.dtype", "aten::addmv", "aten::baddbmm", "aten::baddbmm.dtype"}, AddProduct)
      .TakingComplex();
  registry.Add("aten::_addmm_activation", ActivatedProduct);
  registry.Add("aten::addbmm", AddSumOfProducts).TakingComplex();
  registry.Add("aten::addr", AddOuter).Promoting(Promote::kCommon, {"self", "vec1", "vec2"}).TakingComplex();
  registry.Add("aten::bilinear", Bilinear);
}

}  // namespace tsonnx::symbolics::matrix_products
