// Views that keep the order of the elements and change only the shape.

#include <algorithm>

#include "lib/lowering/references.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/view_rules.h"

namespace tsonnx::symbolics::reshaping {
namespace {

// The shape that a call asks for, in which one size may be -1.
using ShapeRule = Dims (*)(Call&);

const Tensor& Self(Call& call) { return call.value(0).as<Tensor>(); }

Dims GivenShape(Call& call) { return call.dims(call.has("size") ? "size" : "shape"); }

Dims ShapeOfOther(Call& call) { return call.tensor("other").shape(); }

Dims OneAxis(Call& /*call*/) { return {-1}; }

Dims Merged(const Tensor& x, int64_t first, int64_t last) {
  if (x.rank() == 0) return {1};
  RaiseUnless(first <= last, "the first axis to flatten cannot come after the last");
  const Dims shape = x.shape();
  return Spliced(shape, first, last + 1, {ir::Product(std::span(shape).subspan(first, last + 1 - first))});
}

Dims Flattened(Call& call) {
  const Tensor self = call.tensor("self");
  if (!self.has_rank() && call.integer("start_dim") == 0 && call.integer("end_dim") == -1) return {-1};
  return Merged(self, call.axis("start_dim", self), call.axis("end_dim", self));
}

Dims Collapsed(Call& call) {
  const Tensor a = call.tensor("a");
  return Merged(a, call.axis("start", a), call.axis("end", a));
}

// `sizes` with its -1, if any, worked out from their product.
Dims WithoutWildcard(Dims sizes, const Dim& product) {
  const auto wildcard = std::ranges::find(sizes, Dim(-1));
  if (wildcard == sizes.end()) return sizes;
  *wildcard = 1;
  const Dim others = ir::Product(sizes);
  RaiseUnless(others != 0, "a size of -1 is ambiguous beside a size of 0");
  *wildcard = FloorDiv(product, others);
  return sizes;
}

Dims Unflattened(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t axis = ir::NormalizeAxis(call.integer("dim"), self.rank());
  return Spliced(self.shape(), axis, axis + 1, WithoutWildcard(call.dims("sizes"), self.size(axis)));
}

Dims WithAxisSplit(Call& call) {
  const Tensor a = call.tensor("a");
  const int64_t axis = call.axis("dim", a);
  return Spliced(a.shape(), axis, axis + 1, WithoutWildcard({call.dim("outer_length"), -1}, a.size(axis)));
}

Symbolic ReshapeTo(ShapeRule shape) {
  return [shape](Call& call) -> Value {
    const Dims sizes = shape(call);
    const bool is_ambiguous = std::ranges::count(sizes, Dim(-1)) > 0 && std::ranges::count(sizes, Dim(0)) > 0;
    RaiseUnless(!is_ambiguous, "a size of -1 is ambiguous beside a size of 0");
    return Reshape(Self(call), sizes);
  };
}

// For the operators that copy when no strides can show the new shape.
ViewRules ViewIfPossible(ShapeRule shape) {
  ViewRules rules = OrderKeepingRules();
  rules.aliases = [shape](Call& call, const std::optional<Layout>& layout) {
    if (!Self(call).has_rank()) return Truth::kUnknown;
    const Dims before = Self(call).shape();
    if (Provably(IsContiguous(before, layout))) return Truth::kYes;
    const Dims after = WithoutWildcard(shape(call), ir::Product(before));
    if (before == after || (layout && StridesAfterReshape(before, *layout, after))) return Truth::kYes;
    const bool all_known = layout && ir::Known(layout->strides) && ir::Known(before) && ir::Known(after);
    return all_known ? Truth::kNo : Truth::kUnknown;
  };
  return rules;
}

Value ReshapeAlias(Call& call) {
  call.ignore({"stride"});  // the caller has worked out that these strides give the reshape
  return Reshape(call.tensor("self"), call.dims("size"));
}

// Growing would show memory that is uninitialised, or that belongs to another view.
Value Resize(Call& call) {
  const Tensor self = call.tensor("self");
  const Dims shape = call.has("size") ? call.dims("size") : call.tensor("the_template").shape();
  if (!Provably(LessOrEqual(ir::Product(shape), self.numel()))) {
    RefuseWithHint("a resize that may add elements is not supported", "make a new tensor instead");
  }
  return Reshape(Narrow(Flatten(self), 0, 0, ir::Product(shape)), shape);
}

Truth ResizesInOrder(Call& call, const std::optional<Layout>& layout) {
  Require(Provably(IsContiguous(Self(call).shape(), layout)) && call.integer("memory_format", 0) == 0,
          "only a contiguous tensor can be resized");
  return Truth::kYes;
}

// Drops an axis if it turns out to have size 1, which leaves the rank unknown.
Tensor SqueezeIf(const Tensor& is_one, const Tensor& x, int64_t axis) {
  const auto squeezed = [&] { return Tensors{Emit("Squeeze", {x, IntsTensor(x.context(), {axis})})}; };
  return If(is_one, squeezed, [&] { return Tensors{x}; }).front();
}

Tensor SqueezeOfUnknownRank(const Tensor& x, int64_t axis) {
  // A 0-d tensor may be squeezed too, so the shape gets a size to spare at its far end.
  const Tensor shape = PadAxis(ShapeOf(x), 0, axis < 0 ? 1 : 0, axis < 0 ? 0 : 1);
  return SqueezeIf(Eq(Select(shape, 0, axis), 1), x, axis);
}

Tensor SqueezeAxes(const Tensor& x, Ints axes) {
  if (x.rank() == 0) return x;
  std::ranges::sort(axes);
  Ints ones;
  Ints doubtful;  // as numbered once the ones are gone
  for (const int64_t axis : axes) {
    const Truth is_one = Equal(x.size(axis), 1);
    if (is_one == Truth::kUnknown) doubtful.push_back(axis - std::ssize(ones));
    if (is_one == Truth::kYes) ones.push_back(axis);
  }
  const Tensor rest = Squeeze(x, ones);
  Tensor result = rest;
  std::ranges::reverse(doubtful);
  for (const int64_t axis : doubtful) result = SqueezeIf(Eq(IntTensor(x.context(), rest.size(axis)), 1), result, axis);
  return result;
}

Value SqueezeAll(Call& call) {
  const Tensor self = call.tensor("self");
  const auto is_doubtful = [](const Dim& size) { return Equal(size, 1) == Truth::kUnknown; };
  if (!self.has_rank() || std::ranges::any_of(self.shape(), is_doubtful)) return Emit("Squeeze", {self});
  return SqueezeAxes(self, AxisRange(0, self.rank()));
}

Value SqueezeSome(Call& call) {
  const std::string_view name = call.has("dim") ? "dim" : "dimensions";
  const Ints axes = call.integers(name);
  if (!Self(call).has_rank() && axes.size() == 1) return SqueezeOfUnknownRank(Self(call), axes.front());
  return SqueezeAxes(Self(call), call.axes(name, Self(call)));
}

Value InsertAxis(Call& call) {
  const Tensor self = call.tensor("self");
  if (!self.has_rank()) return Emit("Unsqueeze", {self, IntsTensor(call, {call.integer("dim")})});
  return Unsqueeze(self, call.axis("dim", self.rank() + 1));
}

// One tensor, or each of a list.
Symbolic AtLeast(int64_t rank) {
  return [rank](Call& call) -> Value {
    const auto widen = [rank](const Tensor& x) {
      return rank == 3 && x.rank() < 3 ? Unsqueeze(ToRank(x, 2), 2) : ToRank(x, rank);
    };
    if (call.has("self")) return widen(call.tensor("self"));
    Tensors tensors = call.tensors("tensors");
    std::ranges::transform(tensors, tensors.begin(), widen);
    return tensors;
  };
}

}  // namespace

void Register(Registry& registry) {
  const ViewRules always = OrderKeepingRules();
  AddViewAndCopy(registry, {"aten::view", "aten::_unsafe_view"},
                 {"aten::view_copy", "aten::_reshape_copy", "prims::reshape"}, ReshapeTo(GivenShape), always);
  AddViewAndCopy(registry, {"aten::_reshape_alias"}, {"aten::_reshape_alias_copy"}, ReshapeAlias, always);
  AddViewAndCopy(registry, {"prims::collapse_view"}, {"prims::collapse"}, ReshapeTo(Collapsed), always);
  registry.Add("aten::view_as", ReshapeTo(ShapeOfOther)).AsView(always);
  registry.Add("aten::unflatten.int", ReshapeTo(Unflattened)).AsView(always);
  registry.Add("prims::split_dim", ReshapeTo(WithAxisSplit)).AsView(always);

  registry.Add("aten::reshape", ReshapeTo(GivenShape)).AsView(ViewIfPossible(GivenShape));
  registry.Add("aten::reshape_as", ReshapeTo(ShapeOfOther)).AsView(ViewIfPossible(ShapeOfOther));
  registry.Add("aten::flatten.using_ints", ReshapeTo(Flattened)).AsView(ViewIfPossible(Flattened));

  ViewRules if_contiguous = always;
  if_contiguous.aliases = [](Call& call, const std::optional<Layout>& layout) {
    return Self(call).has_rank() ? IsContiguous(Self(call).shape(), layout) : Truth::kUnknown;
  };
  registry.Add("aten::ravel", ReshapeTo(OneAxis)).AsView(if_contiguous).WithContiguousResult();

  const auto dense = [](Call&, const Layout& layout, const Tensor& view, size_t) {
    return Layout{.strides = ir::ContiguousStrides(view.shape()), .offset = layout.offset};
  };
  registry.Add({"aten::resize_", "aten::resize_as_"}, Resize).AsView({.layout = dense, .aliases = ResizesInOrder});

  AddViewAndCopy(registry, {"aten::squeeze"}, {"aten::squeeze_copy"}, SqueezeAll, always);
  AddViewAndCopy(registry, {"aten::squeeze.dim", "aten::squeeze.dims", "prims::squeeze"},
                 {"aten::squeeze_copy.dim", "aten::squeeze_copy.dims"}, SqueezeSome, always);
  AddViewAndCopy(registry, {"aten::unsqueeze"}, {"aten::unsqueeze_copy"}, InsertAxis, always);

  for (const int64_t rank : {1, 2, 3}) {
    const std::string name = absl::StrCat("aten::atleast_", rank, "d");
    registry.Add(name, AtLeast(rank)).AsView(always);
    registry.Add(name + ".Sequence", AtLeast(rank)).MovingData({"tensors"}).MayAlias();
  }
}

}  // namespace tsonnx::symbolics::reshaping
