// Operators that read the elements at given indices or under a mask, and that find the indices of a mask.

#include "symbolics/common/indices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::gathering {
namespace {

Value IndexSelect(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t axis = call.axis("dim", self);
  const Tensor selected = Gather(ToRank(self, 1), axis, IndexVector(call));
  return self.rank() == 0 ? Reshape(selected, {}) : selected;
}

Value GatherAlong(Call& call) {
  call.ignore({"sparse_grad"});
  const Tensor self = ToRank(call.tensor("self"), 1);
  const Tensor index = call.tensor("index");
  const int64_t axis = call.axis("dim", self);
  if (MustBeEmpty(index, self)) return Full(call, index.shape(), 0, self.dtype());
  const Tensor gathered = GatherElements(self, axis, ToRank(AsIndices(index), 1));
  return index.rank() == 0 ? Squeeze(gathered, 0) : gathered;
}

Value Take(Call& call) { return Gather(Flatten(call.tensor("self")), 0, AsIndices(call.tensor("index"))); }

Value TakeAlongDim(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor indices = AsIndices(call.tensor("indices"));
  if (!call.has("dim")) return Gather(Flatten(self), 0, Flatten(indices));
  RaiseUnless(self.rank() == indices.rank(), "the input and the indices must have as many axes");
  const int64_t axis = ir::NormalizeAxis(call.integer("dim"), self.rank());
  const Dims shape = ir::BroadcastShapes(WithSize(self.shape(), axis, 1), WithSize(indices.shape(), axis, 1));
  const auto spread = [&](const Tensor& x) { return BroadcastTo(x, WithSize(shape, axis, x.size(axis))); };
  // Along an axis, and only there, PyTorch wraps any index.
  return GatherElements(spread(self), axis, spread(Remainder(indices, Max(self.size(axis), 1))));
}

Value MaskedSelect(Call& call) {
  const auto [self, mask] = BroadcastWithMask(call);
  return Emit("Compress", {Flatten(self), Flatten(mask)}, {{"axis", 0}});
}

Tensor NonZeroRows(Call& call) { return Transpose(NonZeroCoordinates(call.tensor("self")), 0, 1); }

Value NonZeroByAxis(Call& call) { return Rows(NonZeroCoordinates(ToRank(call.value(0).as<Tensor>(), 1))); }

Value NonZeroOfSize(Call& call) {
  RaiseUnless(Possibly(GreaterOrEqual(call.dim("size"), 0)), "the size cannot be negative");
  const Dim size = Max(call.dim("size"), 0);
  return Narrow(PadAxis(NonZeroRows(call), 0, 0, size, call.scalar("fill_value")), 0, 0, size);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::index_select", IndexSelect).MovingData().WithContiguousResult();
  registry.Add("aten::gather", GatherAlong).MovingData().WithContiguousResult();
  registry.Add("aten::take", Take).MovingData().WithContiguousResult();
  registry.Add("aten::take_along_dim", TakeAlongDim).MovingData().WithContiguousResult();
  registry.Add("aten::masked_select", MaskedSelect).MovingData().WithContiguousResult();
  // PyTorch lays the coordinates out axis by axis on some devices and not on others.
  registry.Add({"aten::nonzero", "aten::argwhere"}, NonZeroRows).WithContiguousResult(false);
  registry.Add({"aten::nonzero_numpy", "aten::where"}, NonZeroByAxis).WithContiguousResult(false);
  registry.Add("aten::nonzero_static", NonZeroOfSize).WithContiguousResult(false);
}

}  // namespace tsonnx::symbolics::gathering
