// Operators that repeat or combine elements.

#include <algorithm>
#include <utility>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::repeating {
namespace {

Dim Repetitions(const Dim& count) {
  RaiseUnless(Possibly(GreaterOrEqual(count, 0)), "a number of repeats cannot be negative");
  return count;
}

Tensor Tiled(const Tensor& x, const Dims& repeats) {
  Tensor whole = ToRank(x, std::ssize(repeats));
  if (std::ranges::all_of(repeats, [](const Dim& count) { return Repetitions(count) == 1; })) return whole;
  return Emit("Tile", {whole, IntsTensor(x.context(), repeats)});
}

Value Repeat(Call& call) {
  const Tensor self = call.tensor("self");
  const Dims repeats = call.dims("repeats");
  RaiseUnless(std::ssize(repeats) >= self.rank(), "there cannot be fewer repeats than axes");
  return Tiled(self, repeats);
}

Value Tile(Call& call) {
  const Tensor self = call.tensor("self");
  Dims repeats = call.dims("dims");
  repeats.insert(repeats.begin(), std::max<int64_t>(self.rank() - std::ssize(repeats), 0), 1);
  return Tiled(self, repeats);
}

Tensor RepeatEach(const Tensor& x, int64_t axis, const Dim& count) {
  if (count == 1) return x;
  const Tensor raised = Unsqueeze(x, axis + 1);
  return MergeAxes(BroadcastTo(raised, WithSize(raised.shape(), axis + 1, Repetitions(count))), axis, axis + 2);
}

// Each index, as many times as its count says.
Tensor RepeatedIndices(Call& call, const Tensor& counts) {
  RaiseUnless(ir::IsInteger(counts.dtype()) && counts.rank() == 1, "repeats must be a vector of integers");
  const Tensor ends = CumSum(Cast(counts, kInt64), 0);
  const Dim total =
      call.has("output_size") ? call.dim("output_size") : Scalar::Of(Select(PadAxis(ends, 0, 1, 0), 0, -1)).ToDim();
  return BoundariesPassed(ends, Max(total, 0));
}

Value RepeatIndices(Call& call) {
  const Tensor repeats = call.tensor("repeats");
  return Cast(RepeatedIndices(call, repeats), repeats.dtype());
}

Value RepeatInterleave(Call& call) {
  const Tensor self = call.has("dim") ? call.tensor("self") : Flatten(call.tensor("self"));
  const int64_t axis = ir::NormalizeAxis(call.integer("dim", 0), self.rank());
  const auto* counts = call.value("repeats").get_if<Tensor>();
  if (counts == nullptr || counts->numel() == 1) {
    call.ignore({"output_size"});  // only a promise
    return RepeatEach(self, axis, call.dim("repeats"));
  }
  return Gather(self, axis, RepeatedIndices(call, BroadcastTo(*counts, {self.size(axis)})));
}

Tensors Grids(Tensors vectors, bool swap_first_two) {
  RaiseUnless(!vectors.empty(), "expected a non-empty list of tensors");
  const int64_t rank = std::ssize(vectors);
  for (int64_t i = 0; i < rank; ++i) {
    RaiseUnless(vectors[i].rank() <= 1, "expected tensors with at most one axis");
    RaiseUnless(vectors[i].dtype() == vectors[0].dtype(), "expected tensors of one dtype");
    vectors[i] = AlongAxis(ToRank(vectors[i], 1), swap_first_two && rank > 1 && i < 2 ? 1 - i : i, rank);
  }
  const Dims shape = CommonShape(vectors);
  for (Tensor& vector : vectors) vector = BroadcastTo(vector, shape);
  return vectors;
}

Value Meshgrid(Call& call) {
  const std::string indexing = call.string("indexing", "ij");
  RaiseUnless(indexing == "ij" || indexing == "xy", "indexing must be 'ij' or 'xy'");
  return Grids(call.tensors("tensors"), indexing == "xy");
}

Value BroadcastTensors(Call& call) {
  Tensors tensors = call.tensors("tensors");
  const Dims shape = CommonShape(tensors);
  for (Tensor& tensor : tensors) tensor = BroadcastTo(tensor, shape);
  return tensors;
}

Value CartesianProduct(Call& call) {
  const Tensors grids = Grids(call.tensors("tensors"), false);
  if (grids.size() == 1) return grids.front();
  return MergeAxes(Stack(grids, -1), 0, std::ssize(grids));
}

// The coordinates, in a grid with an axis for each choice, that rise from each axis to the next.
Value Combinations(Call& call) {
  const Tensor self = call.tensor("self");
  const int64_t choices = call.integer("r");
  const bool repeats = call.flag("with_replacement");
  RaiseUnless(self.rank() == 1 && choices >= 0, "expected a vector and a non-negative r");
  if (choices == 0) return Slice(self, 0, 0, 0);
  if (choices == 1) return Unsqueeze(self, 1);
  const auto rises_to = [&](int64_t axis) {
    return Binary(repeats ? "LessOrEqual" : "Less", IotaAlong(call, self.size(0), axis - 1, choices),
                  IotaAlong(call, self.size(0), axis, choices));
  };
  Tensor rises = rises_to(1);
  for (int64_t axis = 2; axis < choices; ++axis) rises = rises & rises_to(axis);
  return Gather(self, 0, Transpose(NonZeroCoordinates(rises), 0, 1));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::repeat", Repeat).MovingData().WithContiguousResult();
  registry.Add("aten::tile", Tile).MovingData().WithContiguousResult();
  registry.Add("aten::repeat_interleave.Tensor", RepeatIndices).WithContiguousResult();
  registry.Add({"aten::repeat_interleave.self_int", "aten::repeat_interleave.self_Tensor"}, RepeatInterleave)
      .MovingData()
      .WithContiguousResult();
  registry.Add({"aten::meshgrid", "aten::meshgrid.indexing"}, Meshgrid)
      .MovingData({"tensors"})
      .MayAlias()
      .WithContiguousResult(false);
  registry.Add("aten::broadcast_tensors", BroadcastTensors).TakingComplex().MayAlias().WithContiguousResult(false);
  registry.Add("aten::cartesian_prod", CartesianProduct).MovingData({"tensors"}).MayAlias();
  registry.Add("aten::combinations", Combinations).MovingData().WithContiguousResult();
}

}  // namespace tsonnx::symbolics::repeating
