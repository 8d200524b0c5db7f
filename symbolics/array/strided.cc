// Views in which an element may appear more than once, or which go by strides alone.

#include "lib/lowering/references.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/view_rules.h"

namespace tsonnx::symbolics::strided {
namespace {

// The result of `expand`, where a size of -1 keeps the one that is there.
Dims ExpandedShape(Call& call) {
  if (call.has("other")) return call.tensor("other").shape();
  call.ignore({"implicit"});
  const Tensor self = call.tensor("self");
  Dims shape = call.dims("size");
  const int64_t added = std::ssize(shape) - self.rank();
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    if (Provably(GreaterOrEqual(size, 0))) continue;
    RaiseUnless(Possibly(GreaterOrEqual(size, axis < added ? 0 : -1)), "cannot expand to a size of ", size);
    size = Max(size, 0) + (axis < added ? Dim(0) : self.size(axis - added) * IsNegative(size));
  }
  return shape;
}

Value ExpandTo(Call& call) { return BroadcastTo(call.tensor("self"), ExpandedShape(call)); }

std::optional<Tensor> UndoExpand(Call& call, const Tensor& updated, size_t /*piece*/) {
  const Tensor self = call.tensor("self");
  if (self.numel() != updated.numel()) return std::nullopt;
  return Reshape(updated, self.shape());
}

std::optional<Layout> ExpandedLayout(Call& call, const Layout& layout, const Tensor& view, size_t /*piece*/) {
  const Dims before = call.tensor("self").shape();
  const Dims after = view.shape();
  const int64_t added = std::ssize(after) - std::ssize(before);
  Dims strides(after.size(), 0);
  for (int64_t axis = std::ssize(after) - 1; axis >= 0; --axis) {
    if (axis < added) {
      if (after[axis] == 1 && !before.empty()) strides[axis] = after[axis + 1] * strides[axis + 1];
    } else if (const Dim& size = before[axis - added]; size == after[axis] || Provably(NotEqual(size, 1))) {
      strides[axis] = layout.strides[axis - added];
    } else if (size != 1) {
      return std::nullopt;
    }
  }
  return Layout{.strides = strides, .offset = layout.offset};
}

Value BroadcastInDim(Call& call) {
  const Dims shape = call.dims("shape");
  Ints added = AxisRange(0, std::ssize(shape));
  for (const int64_t axis : call.integers("broadcast_dimensions")) std::erase(added, axis);
  return BroadcastTo(Unsqueeze(call.tensor("a"), added), shape);
}

Value SlidingWindows(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t axis = call.axis("dimension", self);
  const Dim size = Max(call.dim("size"), 0);
  const Dim step = call.dim("step");
  const Dim length = self.rank() == 0 ? 1 : self.size(axis);
  RaiseUnless(Possibly(LessOrEqual(size, length)), "a window of ", size, " does not fit an axis of size ", length);
  RaiseUnless(Possibly(Greater(step, 0)), "the step must be positive");
  if (self.rank() == 0) return Narrow(ToRank(self, 1), 0, 0, size);
  const Dim count = Max(FloorDiv(length - size, step) + 1, 1);
  const Tensor positions = IotaAlong(call, count, 0, 2) * IntTensor(call, step) + Iota(call, size);
  return MoveAxis(Gather(self, axis, AssumeShape(positions, {count, size})), axis + 1, -1);
}

Layout WindowLayout(Call& call, Layout layout, const Tensor& /*view*/, size_t /*piece*/) {
  if (layout.strides.empty()) return {.strides = {1}, .offset = layout.offset};
  const int64_t axis = call.axis("dimension", call.tensor("self"));
  layout.strides.push_back(layout.strides[axis]);
  layout.strides[axis] *= call.dim("step");
  return layout;
}

// Where each element of a tensor lies in its storage.
Tensor Positions(Context& cx, const Dims& shape, const Layout& layout) {
  RaiseUnless(shape.size() == layout.strides.size(), "there must be as many strides as sizes");
  Tensor positions = IntTensor(cx, layout.offset);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    RaiseUnless(Possibly(GreaterOrEqual(layout.strides[axis], 0)), "a stride cannot be negative");
    const Tensor steps =
        IotaAlong(cx, Max(shape[axis], 0), axis, std::ssize(shape)) * IntTensor(cx, layout.strides[axis]);
    positions = axis == 0 && layout.offset == 0 ? steps : positions + steps;
  }
  return positions;
}

Layout GivenLayout(Call& call, const Dim& own_offset) {
  return {.strides = call.dims("stride"), .offset = call.dim("storage_offset", own_offset)};
}

// The dispatcher passes the whole storage as `self`, and fills in the offset.
Value AsStrided(Call& call) {
  return Gather(Flatten(call.tensor("self")), 0, Positions(call, call.dims("size"), GivenLayout(call, 0)));
}

// For the forms of as_strided that are no views, yet index the storage behind `self`.
struct StridedAccess {
  Tensor storage;
  Layout layout_of_self;
  Tensor positions;
};

StridedAccess AccessStorage(Call& call) {
  const Value reference = call.value("self");
  const Tensor storage = Resolve(call, StorageOf(call, reference)).as<Tensor>();
  const std::optional<Layout> layout = LayoutOf(call, reference);
  if (!layout || !storage.is_plain()) Refuse("only a real tensor with known strides can be read by strides");
  for (Value& argument : call.arguments()) argument = Resolve(call, argument);
  return {.storage = Flatten(storage),
          .layout_of_self = *layout,
          .positions = Positions(call, call.dims("size"), GivenLayout(call, layout->offset))};
}

Value AsStridedCopy(Call& call) {
  const StridedAccess access = AccessStorage(call);
  return Allocate(call, Gather(access.storage, 0, access.positions));
}

Value AsStridedScatter(Call& call) {
  const auto [storage, layout, positions] = AccessStorage(call);
  const Tensor src = BroadcastTo(Cast(call.tensor("src"), storage.dtype()), positions.shape());
  const Tensor updated = ScatterElements(storage, 0, Flatten(positions), Flatten(src));
  const Dims shape = call.tensor("self").shape();
  if (Provably(IsContiguous(shape, layout))) {
    return Allocate(call, Reshape(Narrow(updated, 0, layout.offset, ir::Product(shape)), shape));
  }
  return Allocate(call, Gather(updated, 0, Positions(call, shape, layout)));
}

}  // namespace

void Register(Registry& registry) {
  AddViewAndCopy(registry, {"aten::expand", "aten::expand_as", "aten::broadcast_to"}, {"aten::expand_copy"}, ExpandTo,
                 {.write_back = UndoExpand, .layout = ExpandedLayout});
  registry.Add("prims::broadcast_in_dim", BroadcastInDim).AsView();
  AddViewAndCopy(registry, {"aten::unfold"}, {"aten::unfold_copy"}, SlidingWindows, {.layout = WindowLayout});
  registry.Add("aten::as_strided", AsStrided).AsView({.layout = [](Call& call, const Layout&, const Tensor&, size_t) {
    return GivenLayout(call, 0);
  }});
  registry.Add("aten::as_strided_copy", AsStridedCopy).OnHeap();
  registry.Add({"aten::as_strided_scatter", "prims::as_strided_scatter"}, AsStridedScatter).OnHeap();
}

}  // namespace tsonnx::symbolics::strided
