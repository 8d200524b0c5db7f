// The product by which a mixture of experts gives each token to its own experts alone.

#include "lib/lowering/context.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::grouped_products {
namespace {

// One matrix of a stack. Of a stack of weights it is a weight of its own, which a runtime can prepare and quantize.
Tensor MatrixOf(const Tensor& stack, int64_t index) {
  const ir::Node* node = stack.value()->producer;
  if (node != nullptr && node->op == "Transpose" && node->Get("perm", Ints{}) == Ints{0, 2, 1} &&
      node->input(0)->constant) {
    return Transpose(MatrixOf({stack.context(), node->input(0)}, index), 0, 1);
  }
  if (stack.constant() == nullptr || stack.value()->name.empty()) return Select(stack, 0, index);
  const auto whole = std::make_shared<const ir::TensorData>(*stack.constant());
  const std::byte* start = whole->bytes().data() + (whole->byte_size() / whole->shape()[0] * index);
  const ir::TensorData matrix(whole->dtype(), {whole->shape()[1], whole->shape()[2]}, {whole, start});
  return {stack.context(), stack.context().builder().Weight(matrix, absl::StrCat(stack.value()->name, ".", index))};
}

// `offs` are the ends of the groups along the axis of each operand that is one matrix. A group that is empty costs
// nothing. What lies past the last is uninitialised in PyTorch, and zeros here.
Value GroupedProduct(Call& call) {
  const Tensor a = TensorAt(call, 0);
  const Tensor b = TensorAt(call, 1);
  RaiseUnless(!call.has("bias"), "a grouped product takes no bias");
  RaiseUnless(call.optional_dtype("out_dtype").value_or(a.dtype()) == a.dtype(), "out_dtype must be that of the input");
  if (!call.has("offs")) return MatrixProduct(a, b);
  const Tensor offsets = call.tensor("offs");
  std::optional<int64_t> groups = offsets.size(0).known();
  for (const Tensor& stack : {a, b}) {
    if (!groups && stack.rank() == 3) groups = stack.size(0).known();
  }
  Require(groups > 0, "the number of groups must be known during export");
  const Tensor ends = Cast(AssumeShape(offsets, {*groups}), kInt64);

  const bool cuts_both = a.rank() == 2 && b.rank() == 2;
  const Tensor last_end = IntsTensor(call, {a.rank() == 2 ? a.size(cuts_both ? 1 : 0) : b.size(1)});
  const Tensor lengths = Concat({ends, last_end}, 0) - PadAxis(ends, 0, 1, 0);
  const auto cut = [&](const Tensor& x, int64_t axis) {
    return x.rank() == 2 ? EmitMany(*groups + 1, "Split", {x, lengths}, {{"axis", axis}}) : Tensors();
  };
  const Tensors left = cut(a, cuts_both ? 1 : 0);
  const Tensors right = cut(b, cuts_both ? 0 : 1);
  Tensors products;
  for (int64_t i = 0; i < *groups; ++i) {
    products.push_back(
        MatrixProduct(left.empty() ? MatrixOf(a, i) : left[i], right.empty() ? MatrixOf(b, i) : right[i]));
  }
  if (cuts_both) return Stack(products, 0);
  const int64_t axis = a.rank() == 2 ? 0 : 1;
  const Dim rest = (a.rank() == 2 ? left : right).back().size(axis);
  return AssumeShape(PadAxis(Concat(products, axis), axis, 0, rest), {a.size(-2), b.size(-1)});
}

}  // namespace

void Register(Registry& registry) {
  // Under torch.export, transformers calls an operator of its own.
  registry.Add({"aten::_grouped_mm", "transformers::grouped_mm_fallback"}, GroupedProduct).WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::grouped_products
