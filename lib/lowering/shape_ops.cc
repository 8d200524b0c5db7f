// The part of ops.h that rearranges, cuts, joins and reduces.

#include <algorithm>
#include <numeric>

#include "lib/lowering/context.h"
#include "lib/lowering/ops.h"

namespace tsonnx::lowering {
namespace {

bool HasShape(const Tensor& x, const Dims& shape) { return x.has_rank() && x.shape() == shape; }

// Runtimes are surest of axes that count from the front.
int64_t FromFront(const Tensor& x, int64_t axis, int64_t added = 0) {
  return x.has_rank() ? ir::NormalizeAxis(axis, x.rank() + added) : axis;
}

Tensor AxesTensor(const Tensor& x, Ints axes, int64_t added = 0) {
  for (int64_t& axis : axes) axis = FromFront(x, axis, added);
  std::ranges::sort(axes);
  return IntsTensor(x.context(), axes);
}

Tensor AssumeSize(const Tensor& x, int64_t axis, const Dim& size) {
  Dims shape = x.shape();
  shape[FromFront(x, axis)] = size;
  return AssumeShape(x, shape);
}

// The shape with its -1 worked out, unless the other sizes may multiply to zero.
std::optional<Dims> WithoutWildcard(const Tensor& x, Dims shape) {
  const auto wildcard = std::ranges::find(shape, Dim(-1));
  if (wildcard == shape.end()) return shape;
  *wildcard = 1;
  const Dim rest = ir::Product(shape);
  if (!x.has_rank() || rest == 0) return std::nullopt;
  *wildcard = FloorDiv(x.numel(), rest);
  return shape;
}

}  // namespace

Tensor AssumeShape(const Tensor& x, const Dims& shape) {
  if (HasShape(x, shape) || (x.constant() != nullptr && x.rank() == std::ssize(shape))) return x;
  Dims stored = shape;
  if (ir::IsComplex(x.dtype())) stored.emplace_back(2);
  if (const std::optional<Dims>& inferred = x.value()->type.shape) {
    ir::Require(inferred->size() == stored.size(), "shape ", ir::ToString(x.shape()), " is not ", ir::ToString(shape));
    for (size_t i = 0; i < stored.size(); ++i) {
      ir::Require(ir::Possibly(Equal((*inferred)[i], stored[i])), "shape ", ir::ToString(x.shape()), " is not ",
                  ir::ToString(shape));
    }
  }
  const ir::Type type = ir::Type::Tensor(x.stored().dtype(), std::move(stored));
  const Tensor stated(x.context(), x.context().builder().EmitTyped("Identity", {x.value()}, {}, {type}).front());
  if (x.quantization() != nullptr) return Tensor::Quantized(stated, *x.quantization());
  return ir::IsComplex(x.dtype()) ? Tensor::Complex(stated) : stated;
}

Tensor Reshape(const Tensor& x, Dims shape) {
  if (const std::optional<Dims> full = WithoutWildcard(x, shape)) {
    if (HasShape(x, *full)) return x;
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == -1 && (*full)[i].known() && ir::Product(*full) == x.numel()) shape[i] = (*full)[i];
    }
  }
  return Emit("Reshape", {x, IntsTensor(x.context(), shape)}, {{"allowzero", 1}});
}

Tensor Flatten(const Tensor& x) { return Reshape(x, {-1}); }

Tensor Expand(const Tensor& x, const Dims& shape) {
  if (!x.has_rank()) return Emit("Expand", {x, IntsTensor(x.context(), shape)});
  // A size that stays need not be computed.
  Dims target = shape;
  for (int64_t i = 1; i <= std::min(x.rank(), std::ssize(shape)); ++i) {
    if (x.size(-i) == target[shape.size() - i]) target[shape.size() - i] = 1;
  }
  if (std::ranges::all_of(target, [](const Dim& size) { return size == 1; })) return ToRank(x, std::ssize(shape));
  return Emit("Expand", {x, IntsTensor(x.context(), target)});
}

Tensor Unsqueeze(const Tensor& x, const Ints& axes) {
  return axes.empty() ? x : Emit("Unsqueeze", {x, AxesTensor(x, axes, std::ssize(axes))});
}

Tensor Squeeze(const Tensor& x, const Ints& axes) {
  return axes.empty() ? x : Emit("Squeeze", {x, AxesTensor(x, axes)});
}
Tensor ToRank(const Tensor& x, int64_t rank) { return Unsqueeze(x, AxisRange(0, rank - x.rank())); }

Tensor Permute(const Tensor& x, const Ints& order) {
  Ints perm;
  for (const int64_t axis : order) perm.push_back(ir::NormalizeAxis(axis, std::ssize(order)));
  return std::ranges::is_sorted(perm) ? x : Emit("Transpose", {x}, {{"perm", perm}});
}

Tensor Transpose(const Tensor& x, int64_t a, int64_t b) {
  if (x.rank() == 0) return x;
  Ints order = AxisRange(0, x.rank());
  std::swap(order[FromFront(x, a)], order[FromFront(x, b)]);
  return Permute(x, order);
}

Tensor MoveAxis(const Tensor& x, int64_t from, int64_t to) {
  if (x.rank() == 0) return x;
  Ints order = AxisRange(0, x.rank());
  order.erase(order.begin() + FromFront(x, from));
  order.insert(order.begin() + FromFront(x, to), FromFront(x, from));
  return Permute(x, order);
}

Tensor Slice(const Tensor& x, int64_t axis, const Dim& start, const Dim& end, const Dim& step) {
  const bool to_end = end == kEnd || (x.has_rank() && ir::Provably(GreaterOrEqual(end, x.size(axis))));
  if (start == 0 && to_end && step == 1) return x;
  const auto one = [&](const Dim& value) { return IntsTensor(x.context(), {value}); };
  return Emit("Slice", {x, one(start), one(to_end ? kEnd : end), one(FromFront(x, axis)),
                        step == 1 ? std::nullopt : std::optional(one(step))});
}

Tensor Narrow(const Tensor& x, int64_t axis, const Dim& start, const Dim& length) {
  if (length == x.size(axis)) return x;
  return AssumeSize(Slice(x, axis, start, start + length), axis, length);
}

Tensor Select(const Tensor& x, int64_t axis, const Dim& index) {
  return Gather(x, axis, IntTensor(x.context(), index));
}

Tensor Flip(const Tensor& x, const Ints& axes) {
  if (axes.empty() || x.rank() == 0) return x;
  const auto each = [&](int64_t value) { return IntsTensor(x.context(), Ints(axes.size(), value)); };
  return AssumeShape(Emit("Slice", {x, each(-1), each(-kEnd), AxesTensor(x, axes), each(-1)}), x.shape());
}

Tensors Split(const Tensor& x, int64_t axis, const Dims& sizes) {
  if (sizes.size() <= 1) return Tensors(sizes.size(), x);
  return EmitMany(sizes.size(), "Split", {x, IntsTensor(x.context(), sizes)}, {{"axis", FromFront(x, axis)}});
}

Tensor Concat(const Tensors& pieces, int64_t axis) {
  ir::Require(!pieces.empty(), "there is nothing to concatenate");
  std::vector<Input> filled;
  for (const Tensor& piece : pieces) {
    if (!piece.has_rank() || piece.size(axis) != 0) filled.emplace_back(piece);
  }
  if (filled.size() <= 1) return filled.empty() ? pieces.front() : *filled.front().tensor;
  return Emit("Concat", filled, {{"axis", FromFront(pieces.front(), axis)}});
}

Tensor Stack(const Tensors& pieces, int64_t axis) {
  Tensors raised;
  for (const Tensor& piece : pieces) raised.push_back(Unsqueeze(piece, axis));
  return Concat(raised, axis);
}

Tensor PadAxis(const Tensor& x, int64_t axis, const Dim& before, const Dim& after, const Scalar& value) {
  if (before == 0 && after == 0) return x;
  Dims pads(2 * x.rank(), 0);
  pads[FromFront(x, axis)] = before;
  pads[FromFront(x, axis) + x.rank()] = after;
  return Emit("Pad",
              {x, IntsTensor(x.context(), pads), value.Is(0) ? std::nullopt : std::optional(ScalarLike(x, value))});
}

Tensor Gather(const Tensor& x, int64_t axis, const Tensor& indices) {
  return Emit("Gather", {x, indices}, {{"axis", FromFront(x, axis)}});
}

Tensor GatherElements(const Tensor& x, int64_t axis, const Tensor& indices) {
  return Emit("GatherElements", {x, indices}, {{"axis", FromFront(x, axis)}});
}

Tensor ScatterElements(const Tensor& x, int64_t axis, const Tensor& indices, const Tensor& updates,
                       std::string_view reduction) {
  ir::Attributes attributes = {{"axis", FromFront(x, axis)}};
  if (reduction != "none") attributes.emplace_back("reduction", reduction);
  return Emit("ScatterElements", {x, indices, updates}, std::move(attributes));
}

Tensor Reduce(std::string_view op, const Tensor& x, Ints axes, bool keepdim) {
  if (axes.empty() || (x.has_rank() && x.rank() == 0)) return x;
  return Emit(op, {x, AxesTensor(x, std::move(axes))}, {{"keepdims", keepdim}});
}

Tensor Any(const Tensor& x, Ints axes, bool keepdim) {
  Tensor flags = Cast(x, DType::kBool);
  if (axes.empty() || (x.has_rank() && x.rank() == 0)) return flags;
  // More tools follow a sum than a maximum, and one of floats cannot wrap around to 0.
  return Sum(Cast(flags, DType::kFloat32), std::move(axes), keepdim) > 0;
}

Tensor All(const Tensor& x, Ints axes, bool keepdim) { return !Any(!Cast(x, DType::kBool), std::move(axes), keepdim); }

Tensor CumSum(const Tensor& x, int64_t axis, bool exclusive, bool reverse) {
  ir::Attributes attributes;
  if (exclusive) attributes.emplace_back("exclusive", 1);
  if (reverse) attributes.emplace_back("reverse", 1);
  return Emit("CumSum", {x, IntTensor(x.context(), FromFront(x, axis))}, std::move(attributes));
}

}  // namespace tsonnx::lowering
