// Operators that give a copy with the elements in another order.

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::rearranging {
namespace {

Value FlipAxes(Call& call) {
  const Tensor& self = call.value(0).as<Tensor>();
  return Flip(self, call.axes("dims", self));
}

Symbolic FlipAxis(int64_t axis) {
  return [axis](Call& call) {
    const Tensor self = call.tensor("self");
    RaiseUnless(self.rank() > axis, "expected a tensor with at least ", axis + 1, " axes");
    return Flip(self, {axis});
  };
}

Tensor RollAxis(const Tensor& x, int64_t axis, const Dim& shift) {
  const Dim size = x.size(axis);
  // A slice takes a bound that counts from either end, so only a shift of more than one turn needs reducing.
  const Dim turn = Max(size, 1);
  const Dim reduced = Provably(Greater(shift, 0)) ? -Mod(shift, turn) : Mod(-shift, turn);
  const Dim cut = Provably(LessOrEqual(Max(shift, -shift), turn)) ? -shift : reduced;
  if (reduced == 0) return x;
  return AssumeShape(Concat({Slice(x, axis, cut), Slice(x, axis, 0, cut)}, axis), x.shape());
}

Value Roll(Call& call) {
  Tensor self = call.tensor("self");
  const Dims shifts = call.dims("shifts");
  const Ints axes = call.integers("dims");
  if (axes.empty() && shifts.size() == 1) return Reshape(RollAxis(Flatten(self), 0, shifts.front()), self.shape());
  RaiseUnless(!shifts.empty() && shifts.size() == axes.size(), "there must be as many shifts as dims");
  for (size_t i = 0; i < axes.size(); ++i) self = RollAxis(self, axes[i], shifts[i]);
  return self;
}

Value Rotate(Call& call) {
  const Tensor self = call.tensor("self");
  const Ints plane = call.axes("dims", self);
  RaiseUnless(plane.size() == 2, "expected two axes to rotate in");
  const Dim turns = Mod(call.dim("k"), 4);
  const auto is = [&](int64_t count) { return Eq(IntTensor(call, turns), count); };
  const auto quarter = [&](int64_t flipped) {
    return [&, flipped] { return Tensors{Transpose(Flip(self, {flipped}), plane[0], plane[1])}; };
  };
  const auto odd = [&] { return If(is(1), quarter(plane[1]), quarter(plane[0])); };
  const auto some = [&] { return If(is(2), [&] { return Tensors{Flip(self, plane)}; }, odd); };
  return If(is(0), [&] { return Tensors{self}; }, some).front();
}

// Splits the last three axes into `factors`, puts those in `order`, and makes three axes of them again.
Tensor Regroup(const Tensor& x, const Dims& factors, const Ints& order, const Dims& result) {
  const Dims batch = Spliced(x.shape(), x.rank() - 3, x.rank(), {});
  Ints permutation = AxisRange(0, std::ssize(batch));
  for (const int64_t factor : order) permutation.push_back(std::ssize(batch) + factor);
  const auto ending_in = [&](const Dims& sizes) { return Spliced(x.shape(), x.rank() - 3, x.rank(), sizes); };
  return Reshape(Permute(Reshape(x, ending_in(factors)), permutation), ending_in(result));
}

Dim Factor(Call& call, std::string_view name) {
  RaiseUnless(call.tensor("self").rank() >= 3, "expected a tensor with at least 3 axes");
  RaiseUnless(Possibly(Greater(call.dim(name), 0)), name, " must be positive");
  return Max(call.dim(name), 1);
}

Dim DivideExactly(const Dim& size, const Dim& divisor) {
  RaiseUnless(Possibly(Equal(Mod(size, divisor), 0)), "the size ", size, " is not divisible by ", divisor);
  return FloorDiv(size, divisor);
}

Value PixelShuffle(Call& call) {
  const Tensor self = call.tensor("self");
  const Dim factor = Factor(call, "upscale_factor");
  const Dim channels = DivideExactly(self.size(-3), factor * factor);
  if (self.rank() == 4 && factor.known() && ir::IsFloating(self.dtype())) {
    return Emit("DepthToSpace", {self}, {{"blocksize", factor.constant_term()}, {"mode", "CRD"}});
  }
  const Dim height = self.size(-2);
  const Dim width = self.size(-1);
  return Regroup(self, {channels, factor, factor, height, width}, {0, 3, 1, 4, 2},
                 {channels, height * factor, width * factor});
}

Value PixelUnshuffle(Call& call) {
  const Tensor self = call.tensor("self");
  const Dim factor = Factor(call, "downscale_factor");
  const Dim channels = self.size(-3);
  const Dim height = DivideExactly(self.size(-2), factor);
  const Dim width = DivideExactly(self.size(-1), factor);
  return Regroup(self, {channels, height, factor, width, factor}, {0, 2, 4, 1, 3},
                 {channels * factor * factor, height, width});
}

Value ChannelShuffle(Call& call) {
  const Tensor self = call.tensor("self");
  const Dim groups = Factor(call, "groups");
  const Tensor grouped = Reshape(self, Spliced(self.shape(), 1, 2, {groups, DivideExactly(self.size(1), groups)}));
  return Reshape(Transpose(grouped, 1, 2), self.shape());
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::flip", "prims::rev"}, FlipAxes).MovingData({"self", "a"});
  registry.Add("aten::flipud", FlipAxis(0)).MovingData();
  registry.Add("aten::fliplr", FlipAxis(1)).MovingData();
  registry.Add("aten::roll", Roll).MovingData();
  registry.Add("aten::rot90", Rotate).MovingData().WithContiguousResult(false);
  registry.Add("aten::pixel_shuffle", PixelShuffle).MovingData();
  registry.Add("aten::pixel_unshuffle", PixelUnshuffle).MovingData();
  registry.Add({"aten::channel_shuffle", "aten::native_channel_shuffle"}, ChannelShuffle).MovingData();
}

}  // namespace tsonnx::symbolics::rearranging
