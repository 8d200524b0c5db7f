// Views of a part of one axis, and the operators that replace such a part.

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/view_rules.h"

namespace tsonnx::symbolics::slicing {
namespace {

// Unlike most operators, these take no 0-d tensor.
int64_t SlicedAxis(Call& call) {
  const int64_t rank = call.tensor("self").rank();
  RaiseUnless(rank > 0, "a 0-d tensor cannot be indexed");
  return call.axis("dim", rank);
}

// The elements of `self` that a view takes along one axis.
struct Stretch {
  int64_t axis;
  ir::SliceRange range;
  Dim step = 1;
};
using StretchRule = Stretch (*)(Call&);

Dim Step(Call& call) {
  Dim step = call.dim("step");
  RaiseUnless(Possibly(Greater(step, 0)), "the step of a slice must be positive");
  return step;
}

Stretch Sliced(Call& call) {
  const int64_t axis = SlicedAxis(call);
  const Dim size = call.tensor("self").size(axis);
  const Dim step = Step(call);
  return {
      .axis = axis, .range = ir::ResolveSlice(size, call.dim("start", 0), call.dim("end", kEnd), step), .step = step};
}

Stretch Narrowed(Call& call) {
  const int64_t axis = SlicedAxis(call);
  const Dim size = call.tensor("self").size(axis);
  const Dim start = WrapIndex(call.dim("start"), size);
  const Dim length = call.dim("length");
  RaiseUnless(Possibly(GreaterOrEqual(start, 0)) && Possibly(GreaterOrEqual(length, 0)) &&
                  Possibly(LessOrEqual(start + length, size)),
              length, " elements from ", start, " do not fit an axis of size ", size);
  return {.axis = axis, .range = {.start = start, .length = Max(length, 0)}};
}

Tensor Replace(const Tensor& x, const Stretch& stretch, const Tensor& part) {
  const auto& [axis, range, step] = stretch;
  if (step == 1) return ReplaceRange(x, axis, range.start, part);
  Context& cx = x.context();
  return ScatterAlong(x, axis, Iota(cx, range.length) * IntTensor(cx, step) + IntTensor(cx, range.start), part);
}

ViewRules Stretching(StretchRule rule) {
  return {
      .write_back = [rule](Call& call, const Tensor& updated,
                           size_t) { return Replace(call.tensor("self"), rule(call), updated); },
      .layout =
          [rule](Call& call, Layout layout, const Tensor&, size_t) {
            const auto [axis, range, step] = rule(call);
            layout.offset += layout.strides[axis] * range.start;
            layout.strides[axis] *= step;
            return layout;
          },
  };
}

Value SliceAxis(Call& call) {
  return Slice(call.tensor("self"), SlicedAxis(call), call.dim("start", 0), call.dim("end", kEnd), Step(call));
}

Value NarrowAxis(Call& call) {
  const Stretch stretch = Narrowed(call);
  return Narrow(call.tensor("self"), stretch.axis, stretch.range.start, stretch.range.length);
}

Tensor Source(Call& call, const Dims& shape) {
  return BroadcastTo(Cast(call.tensor("src"), call.tensor("self").dtype()), shape);
}

Value SliceScatter(Call& call) {
  const Tensor self = call.tensor("self");
  const Stretch stretch = Sliced(call);
  return Replace(self, stretch, Source(call, WithSize(self.shape(), stretch.axis, stretch.range.length)));
}

Dim SelectedIndex(Call& call) {
  Dim index = call.dim("index");
  const Dim size = call.tensor("self").size(SlicedAxis(call));
  RaiseUnless(Possibly(Less(index, size)) && Possibly(GreaterOrEqual(index, -size)), "index ", index,
              " is out of range for an axis of size ", size);
  return index;
}

Value SelectIndex(Call& call) { return Select(call.tensor("self"), SlicedAxis(call), SelectedIndex(call)); }

Tensor ReplaceSelected(Call& call, const Tensor& updated, size_t /*piece*/ = 0) {
  const Tensor self = call.tensor("self");
  const int64_t axis = SlicedAxis(call);
  const Dim index = SelectedIndex(call);
  if (axis == 0) return Emit("ScatterND", {self, IntsTensor(call, {index}), updated});
  if (!index.known()) return ScatterAlong(self, axis, IntsTensor(call, {index}), Unsqueeze(updated, axis));
  return ReplaceRange(self, axis, WrapIndex(index, self.size(axis)), Unsqueeze(updated, axis));
}

Layout SelectedLayout(Call& call, const Layout& layout, const Tensor& /*view*/, size_t /*piece*/) {
  const int64_t axis = SlicedAxis(call);
  const Dim index = WrapIndex(call.dim("index"), call.tensor("self").size(axis));
  return {.strides = Spliced(layout.strides, axis, axis + 1, {}),
          .offset = layout.offset + index * layout.strides[axis]};
}

Value SelectScatter(Call& call) {
  const int64_t axis = SlicedAxis(call);
  return ReplaceSelected(call, Source(call, Spliced(call.tensor("self").shape(), axis, axis + 1, {})));
}

}  // namespace

void Register(Registry& registry) {
  AddViewAndCopy(registry, {"aten::slice.Tensor"}, {"aten::slice_copy.Tensor"}, SliceAxis, Stretching(Sliced));
  AddViewAndCopy(registry, {"aten::narrow", "aten::narrow.Tensor"}, {"aten::narrow_copy"}, NarrowAxis,
                 Stretching(Narrowed));
  AddViewAndCopy(registry, {"aten::select.int"}, {"aten::select_copy.int"}, SelectIndex,
                 {.write_back = ReplaceSelected, .layout = SelectedLayout});
  registry.Add("aten::slice_scatter", SliceScatter).MovingData({"self", "src"});
  registry.Add("aten::select_scatter", SelectScatter).MovingData({"self", "src"});
}

}  // namespace tsonnx::symbolics::slicing
