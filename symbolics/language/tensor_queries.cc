// What a program can ask about a tensor without reading its elements, and the same questions about shapes and dtypes
// alone.

#include <algorithm>
#include <array>
#include <ranges>

#include "lib/lowering/references.h"
#include "lib/lowering/torch_codes.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"

namespace tsonnx::symbolics::tensor_queries {
namespace {

using namespace python;

Tensor RunTimeShape(const Tensor& x) {
  if (x.has_rank()) return IntsTensor(x.context(), x.shape());
  return IsComplex(x.dtype()) ? Slice(ShapeOf(x.stored()), 0, 0, -1) : ShapeOf(x.stored());
}

Value Sizes(const Tensor& x) { return x.has_rank() ? Value(x.shape()) : Sequence{RunTimeShape(x), true}; }
Dim Rank(const Tensor& x) { return x.has_rank() ? x.rank() : RunTimeShape(x).size(0); }

Dim SizeAlong(const Tensor& x, const Dim& axis) {
  const std::optional<int64_t> known = axis.known();
  if (!x.has_rank() || !known) return Max(Scalar::Of(Select(RunTimeShape(x), 0, axis)).ToDim(), 0);
  RaiseUnless(*known >= -x.rank() && *known < x.rank(), "axis ", *known, " is out of range for rank ", x.rank());
  return x.size(*known);
}

Dim ElementCount(const Tensor& x) {
  if (x.has_rank()) return x.numel();
  const Dim stored = Scalar::Of(Emit("Size", {x.stored()})).ToDim();
  return IsComplex(x.dtype()) ? FloorDiv(stored, 2) : stored;
}

bool IsSigned(const Tensor& x) {
  RaiseUnless(!IsQuantized(x.dtype()), "is_signed is not defined for quantized tensors");
  return x.dtype() != kBool && !IsUnsigned(x.dtype());
}

Layout KnownLayout(Call& call) {
  std::optional<Layout> layout = LayoutOf(call, call.value("self"));
  if (!layout) {
    RefuseWithHint("how this tensor lies in memory is not known during export", "call contiguous() on it first");
  }
  return *std::move(layout);
}

Value Strides(Call& call) {
  const Dims strides = KnownLayout(call).strides;
  if (!call.has("dim")) return strides;
  RaiseUnless(!strides.empty(), "a 0-d tensor has no strides");
  return strides[call.axis("dim", std::ssize(strides))];
}

Value IsContiguousIn(Call& call) {
  const Dims shape = call.tensor("self").shape();
  const int64_t rank = std::ssize(shape);
  const int64_t format = call.integer("memory_format", 0);
  const bool channels_last = format == kChannelsLast || format == kChannelsLast3d;
  Ints order = AxisRange(0, rank);
  if (channels_last) {
    if (rank != format + 2) return false;
    std::ranges::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  const Layout layout = KnownLayout(call);
  if (!channels_last && Provably(IsContiguous(shape, layout))) return true;
  Scalar dense = true;
  Dim expected = 1;
  for (const int64_t axis : order | std::views::reverse) {
    const Scalar single = IsEqual(call, shape[axis], 1);
    dense = And(dense, Or(single, IsEqual(call, layout.strides[axis], expected)));
    expected *= shape[axis];
  }
  return channels_last ? dense : Or(dense, IsEqual(call, expected, 0));
}

Value IsSameSize(Call& call) {
  const Value sizes = Sizes(call.tensor("self"));
  return ValuesEqual(call, sizes, Sizes(call.tensor("other")));
}

Value ResultTypeOf(Call& call) { return TorchCode(ResultType(call, std::array{call.value(0), call.value(1)})); }

template <typename Query>
void AddQuery(Registry& registry, Keys keys, Query query) {
  const auto symbolic = [=](Call& call) -> Value {
    if constexpr (std::invocable<Query, Tensor>) {
      return query(TensorAt(call, 0));
    } else {
      return query(TensorAt(call, 0), call.dim("dim"));
    }
  };
  registry.Add(keys, symbolic).IgnoringElementsOfSelf().TakingComplex().TakingQuantized();
}

}  // namespace

void Register(Registry& registry) {
  AddQuery(registry, {"aten::size", "aten::sym_size"}, Sizes);
  AddQuery(registry, {"aten::size.int", "aten::sym_size.int"}, SizeAlong);
  AddQuery(registry, {"aten::len.Tensor"}, [](const Tensor& x) { return SizeAlong(x, 0); });
  AddQuery(registry, {"aten::dim", "aten::dense_dim"}, Rank);
  AddQuery(registry, {"aten::numel", "aten::sym_numel"}, ElementCount);
  AddQuery(registry, {"aten::_shape_as_tensor"}, RunTimeShape);
  AddQuery(registry, {"prim::nbytes"}, [](const Tensor& x) { return ElementCount(x) * ByteSize(x.dtype()); });
  registry.Add("aten::is_same_size", IsSameSize).IgnoringElementsOfSelf().TakingComplex().TakingQuantized();

  AddQuery(registry, {"prim::dtype"}, [](const Tensor& x) { return TorchCode(x.dtype()); });
  AddQuery(registry, {"aten::element_size", "prim::itemsize"}, [](const Tensor& x) { return ByteSize(x.dtype()); });
  AddQuery(registry, {"aten::is_floating_point"}, [](const Tensor& x) { return IsFloating(x.dtype()); });
  AddQuery(registry, {"aten::is_complex"}, [](const Tensor& x) { return IsComplex(x.dtype()); });
  AddQuery(registry, {"prim::is_quantized"}, [](const Tensor& x) { return IsQuantized(x.dtype()); });
  AddQuery(registry, {"aten::is_signed"}, IsSigned);

  registry.Add({"aten::stride", "aten::stride.int", "aten::sym_stride", "aten::sym_stride.int"}, Strides).OnHeap();
  registry
      .Add({"aten::storage_offset", "aten::sym_storage_offset"}, [](Call& call) { return KnownLayout(call).offset; })
      .OnHeap();
  registry.Add({"aten::is_contiguous", "aten::is_contiguous.memory_format", "aten::sym_is_contiguous"}, IsContiguousIn)
      .OnHeap();

  registry
      .Add({"aten::result_type.Tensor", "aten::result_type.Scalar", "aten::result_type.Scalar_Tensor",
            "aten::result_type.Scalar_Scalar"},
           ResultTypeOf)
      .IgnoringElementsOfSelf()
      .TakingComplex();
  registry.Add("aten::promote_types",
               [](Call& call) { return TorchCode(PromoteTypes(call.dtype("type1"), call.dtype("type2"))); });
  registry.Add("aten::can_cast", [](Call& call) { return CanCast(call.dtype("from_"), call.dtype("to")); });
  registry.Add({"aten::broadcast_shapes", "aten::_infer_size"},
               [](Call& call) { return BroadcastShapes(call.dims("a"), call.dims("b")); });
}

}  // namespace tsonnx::symbolics::tensor_queries
