// Operators that make one tensor of several.

#include <algorithm>
#include <utility>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::joining {
namespace {

// Gives a piece of unknown rank, such as one that a loop grows from `torch.empty(0)`, the rank of another piece.
Tensor ShapedLike(const Tensor& piece, const Tensor& other, int64_t axis) {
  const Tensor sizes = PadAxis(ShapeOf(piece), 0, 0, other.rank());
  return Reshape(piece, WithSize(other.shape(), axis, Max(Scalar::Of(Select(sizes, 0, axis)).ToDim(), 0)));
}

// As torch.cat, which promotes, and takes tensors of shape [0] beside those of any rank.
Tensor Join(Tensors pieces, int64_t dim) {
  pieces = ToCommonDType(std::move(pieces));
  const auto rank_of = [](const Tensor& piece) { return piece.has_rank() ? piece.rank() : -1; };
  Tensor widest = std::ranges::max(pieces, {}, rank_of);
  RaiseUnless(std::ranges::count(pieces, 0, rank_of) == 0, "a 0-d tensor cannot be concatenated");
  const auto is_placeholder = [&](const Tensor& piece) {
    return rank_of(piece) == 1 && (widest.rank() > 1 ? Possibly(Equal(piece.size(0), 0)) : piece.size(0) == 0);
  };
  std::erase_if(pieces, is_placeholder);
  if (pieces.empty()) return widest;
  if (rank_of(widest) <= 1) return Concat(pieces, dim);

  const int64_t axis = ir::NormalizeAxis(dim, widest.rank());
  for (Tensor& piece : pieces) {
    if (!piece.has_rank()) piece = ShapedLike(piece, widest, axis);
  }
  return Concat(pieces, axis);
}

Value Cat(Call& call) {
  if (const auto* sequence = call.value("tensors").get_if<Sequence>()) {
    // PyTorch skips a tensor of shape [0] among those of another rank, where ONNX Runtime aborts.
    if (!sequence->items.has_rank()) {
      ir::RefuseUnknownRank("the tensors in a list of run-time length must have one rank to be joined");
    }
    return Emit("ConcatFromSequence", {sequence->items}, {{"axis", call.integer("dim")}});
  }
  return Join(call.tensors("tensors"), call.integer("dim"));
}

Value StackAlongNewAxis(Call& call) {
  if (const auto* sequence = call.value("tensors").get_if<Sequence>()) {
    return Emit("ConcatFromSequence", {sequence->items}, {{"axis", call.integer("dim")}, {"new_axis", 1}});
  }
  return Stack(ToCommonDType(call.tensors("tensors")), call.integer("dim"));
}

template <typename Change>
Tensors Each(Call& call, const Change& change) {
  Tensors tensors = call.tensors("tensors");
  RaiseUnless(!tensors.empty(), "expected a non-empty list of tensors");
  std::ranges::transform(tensors, tensors.begin(), change);
  return tensors;
}

Value HorizontalStack(Call& call) {
  const Tensors pieces = Each(call, [](const Tensor& x) { return ToRank(x, 1); });
  return Join(pieces, pieces.front().rank() == 1 ? 0 : 1);
}

Value VerticalStack(Call& call) {
  return Join(Each(call, [](const Tensor& x) { return ToRank(x, 2); }), 0);
}

Value DepthStack(Call& call) {
  return Join(Each(call, [](const Tensor& x) { return x.rank() < 3 ? Unsqueeze(ToRank(x, 2), 2) : x; }), 2);
}

Value ColumnStack(Call& call) {
  return Join(Each(call, [](const Tensor& x) { return x.rank() < 2 ? Unsqueeze(ToRank(x, 1), 1) : x; }), 1);
}

Value BlockDiagonal(Call& call) {
  if (call.tensors("tensors").empty()) return Full(call, {1, 0}, 0, DefaultDType(call));
  Tensors blocks = ToCommonDType(Each(call, [](const Tensor& x) { return ToRank(x, 2); }));
  Dim width = 0;
  for (const Tensor& block : blocks) {
    RaiseUnless(block.rank() == 2, "a block can have at most 2 axes");
    width += block.size(1);
  }
  Dim left = 0;
  for (Tensor& block : blocks) {
    const Dim right = left + block.size(1);
    block = PadAxis(block, 1, left, width - right);
    left = right;
  }
  return Concat(blocks, 0);
}

// Pads an axis of each tensor to a multiple of the chunks, and joins the first chunks of all, then the second...
Value ChunkCat(Call& call) {
  const Dim chunks = call.dim("num_chunks");
  const Tensors rows = Each(call, [&](const Tensor& x) {
    const int64_t axis = call.axis("dim", x);
    const Dim length = CeilDiv(x.size(axis), chunks);
    const Tensor padded = PadAxis(x, axis, 0, length * chunks - x.size(axis));
    const Dim chunk_size = length * ir::Product(Spliced(x.shape(), 0, axis + 1, {}));
    return Reshape(padded, Spliced(x.shape(), axis, x.rank(), {chunks, chunk_size}));
  });
  return Join(rows, -1);
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, const Symbolic& symbolic) { registry.Add(keys, symbolic).MovingData({"tensors"}); };
  add({"aten::cat", "aten::concat", "aten::concatenate", "prims::cat"}, Cat);
  add({"aten::stack", "aten::_stack"}, StackAlongNewAxis);
  add({"aten::hstack"}, HorizontalStack);
  add({"aten::vstack", "aten::row_stack"}, VerticalStack);
  add({"aten::dstack"}, DepthStack);
  add({"aten::column_stack"}, ColumnStack);
  add({"aten::block_diag"}, BlockDiagonal);
  add({"aten::_chunk_cat"}, ChunkCat);
}

}  // namespace tsonnx::symbolics::joining
