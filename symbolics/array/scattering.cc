// Operators that write or reduce into the elements at given indices or under a mask.

#include <string>

#include "symbolics/common/indices.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::scattering {
namespace {

// Updates, and the place of each along one axis of the target.
struct Updates {
  int64_t axis;
  Tensor indices;
  Tensor values;  // of the shape of the indices

  Tensor Into(const Tensor& target, std::string_view reduction) const {
    return ScatterElements(target, axis, indices, values, reduction);
  }
  Updates With(const Tensor& others) const { return {.axis = axis, .indices = indices, .values = others}; }

  // `initial` plus the number of updates, for each element of the target.
  Tensor Count(const Tensor& target, int64_t initial) const {
    return With(FullLike(indices, 1)).Into(Full(target.context(), target.shape(), initial, kInt64), "add");
  }
};

Tensor ReduceToExtreme(const Tensor& target, const Updates& updates, std::string_view reduction) {
  if (target.dtype() == kBool) return updates.Into(target, reduction == "max" ? "add" : "mul");
  Tensor extremes = updates.Into(target, reduction);
  if (!ir::IsFloating(target.dtype())) return extremes;
  // A runtime's maximum may drop a NaN, but its sum does not.
  const auto nans = [](const Tensor& x) { return Where(IsNaN(x), x, 0); };
  return extremes + updates.With(nans(updates.values)).Into(nans(target), "add");
}

// Without `include_self`, an element that is hit first becomes a value that does not change the outcome.
Tensor ReduceInto(const Tensor& self, const Updates& updates, std::string_view reduce, bool include_self) {
  const auto start = [&](const Tensor& neutral) {
    return include_self ? self : updates.With(neutral).Into(self, "none");
  };
  const auto start_at = [&](int64_t neutral) { return include_self ? self : start(FullLike(updates.values, neutral)); };
  if (reduce == "amax" || reduce == "max") return ReduceToExtreme(start(updates.values), updates, "max");
  if (reduce == "amin" || reduce == "min") return ReduceToExtreme(start(updates.values), updates, "min");
  if (reduce == "prod" || reduce == "multiply") return updates.Into(start_at(1), "mul");
  RaiseUnless(reduce == "sum" || reduce == "add" || reduce == "mean", "unknown reduction '", reduce, "'");
  Tensor sums = updates.Into(start_at(0), "add");
  if (reduce != "mean") return sums;
  const Tensor counts = include_self ? updates.Count(self, 1) : Maximum(updates.Count(self, 0), 1);
  if (ir::IsFloating(self.dtype())) return sums / Cast(counts, self.dtype());
  return Cast(FloorDivide(Cast(sums, kInt64), counts), self.dtype());
}

Tensor OfSameDType(Call& call, std::string_view name) {
  Tensor source = call.tensor(name);
  const DType dtype = call.tensor("self").dtype();
  RaiseUnless(source.dtype() == dtype, "self is ", dtype, " but ", name, " is ", source.dtype());
  return source;
}

// Runs `write` on `self` with at least one axis.
template <typename Write>
Tensor WriteAlong(Call& call, const Write& write) {
  const Tensor self = call.tensor("self");
  const Tensor written = write(ToRank(self, 1), call.axis("dim", self));
  return self.rank() == 0 ? Squeeze(written, 0) : written;
}

// A source may be larger than the index.
Tensor ScatteredValues(Call& call, const Dims& shape) {
  if (call.has("value")) return Full(call, shape, call.scalar("value"), call.tensor("self").dtype());
  Tensor src = ToRank(OfSameDType(call, "src"), 1);
  RaiseUnless(src.rank() == std::ssize(shape), "the index and src must have as many axes");
  for (int64_t axis = 0; axis < src.rank(); ++axis) {
    RaiseUnless(Possibly(LessOrEqual(shape[axis], src.size(axis))), "the index cannot be larger than src");
    src = Narrow(src, axis, 0, shape[axis]);
  }
  return src;
}

// With the reduction that the call names, or else this one.
Symbolic Scatter(const std::string& usual_reduction) {
  return [usual_reduction](Call& call) {
    const std::string reduce = call.string("reduce", usual_reduction);
    const bool include_self = call.flag("include_self", true);
    return WriteAlong(call, [&](const Tensor& self, int64_t axis) {
      if (MustBeEmpty(call.tensor("index"), self)) {
        call.ignore({"src", "value"});
        return self;
      }
      const Tensor indices = ToRank(AsIndices(call.tensor("index")), 1);
      const Updates updates = {.axis = axis, .indices = indices, .values = ScatteredValues(call, indices.shape())};
      return reduce == "none" ? updates.Into(self, reduce) : ReduceInto(self, updates, reduce, include_self);
    });
  };
}

// The argument `source` of index_add and its kin: one slice of `self` for each index.
Tensor Slices(Call& call, const Tensor& self, int64_t axis, const Tensor& index) {
  const Tensor source = ToRank(OfSameDType(call, "source"), 1);
  const Dims expected = WithSize(self.shape(), axis, index.size(0));
  bool fits = source.rank() == self.rank();
  for (int64_t i = 0; fits && i < self.rank(); ++i) fits = Possibly(Equal(source.size(i), expected[i]));
  RaiseUnless(fits, "source tensor shape must match self tensor shape, with one slice for each index: expected ",
              ir::ToString(expected), " but got ", ir::ToString(source.shape()));
  return source;
}

Value IndexAdd(Call& call) {
  return WriteAlong(call, [&](const Tensor& self, int64_t axis) {
    const Tensor index = IndexVector(call);
    const Tensor source = Slices(call, self, axis, index);
    const Scalar alpha = call.scalar("alpha");
    return ScatterAlong(self, axis, index, alpha.Is(1) ? source : source * alpha, "add");
  });
}

Value IndexCopy(Call& call) {
  return WriteAlong(call, [&](const Tensor& self, int64_t axis) {
    const Tensor index = IndexVector(call);
    return ScatterAlong(self, axis, index, Slices(call, self, axis, index));
  });
}

Value IndexFill(Call& call) {
  return WriteAlong(call, [&](const Tensor& self, int64_t axis) {
    const Tensor index = IndexVector(call);
    const Tensor hit =
        ScatterElements(Full(call, {self.size(axis)}, false, kBool), 0, index, Full(call, index.shape(), true, kBool));
    return Where(AlongAxis(hit, axis, self.rank()), Cast(call.tensor("value"), self.dtype()), self);
  });
}

Value IndexReduce(Call& call) {
  return WriteAlong(call, [&](const Tensor& self, int64_t axis) {
    const Tensor index = IndexVector(call);
    const Tensor source = Slices(call, self, axis, index);
    const Tensor indices = BroadcastTo(AlongAxis(index, axis, self.rank()), source.shape());
    return ReduceInto(self, {.axis = axis, .indices = indices, .values = source}, call.string("reduce"),
                      call.flag("include_self"));
  });
}

Tensor WriteFlat(const Tensor& self, const Tensor& positions, const Tensor& values, std::string_view reduction) {
  return Reshape(ScatterElements(Flatten(self), 0, positions, values, reduction), self.shape());
}

Value Put(Call& call) {
  return WriteFlat(call.tensor("self"), Flatten(AsIndices(call.tensor("index"))), Flatten(OfSameDType(call, "source")),
                   call.flag("accumulate") ? "add" : "none");
}

Value MaskedScatter(Call& call) {
  const auto [self, mask] = BroadcastWithMask(call);
  const Tensor positions = Squeeze(NonZeroCoordinates(Flatten(mask)), 0);
  return WriteFlat(self, positions, Narrow(Flatten(OfSameDType(call, "source")), 0, 0, positions.size(0)), "none");
}

double SegmentIdentity(std::string_view reduce) {
  if (reduce == "amax" || reduce == "max") return -kInfinity;
  if (reduce == "amin" || reduce == "min") return kInfinity;
  return reduce == "prod" ? 1 : 0;
}

Value SegmentReduce(Call& call) {
  call.ignore({"unsafe"});
  const Tensor data = call.tensor("data");
  const int64_t axis = call.axis("axis", data);
  const std::string& reduce = call.string("reduce");
  RaiseUnless(call.has("offsets") || call.has("lengths"), "either lengths or offsets must be given");
  const Tensor offsets = call.has("offsets") ? AsIndices(call.tensor("offsets"))
                                             : PadAxis(CumSum(AsIndices(call.tensor("lengths")), -1), -1, 1, 0);
  RaiseUnless(offsets.rank() == axis + 1, "the axis must be the last of the lengths or offsets");

  // There is one more segment at each end, for the elements that lie outside all offsets.
  const Dim segments = offsets.size(axis) - 1;
  const Tensor segment_of = Unsqueeze(BoundariesPassed(offsets, data.size(axis)), AxisRange(axis + 1, data.rank()));
  const Updates updates = {.axis = axis, .indices = BroadcastTo(segment_of, data.shape()), .values = data};
  const Scalar initial = call.scalar("initial", SegmentIdentity(reduce));
  const Tensor start = Full(call, WithSize(data.shape(), axis, segments + 2), initial, data.dtype());
  Tensor reduced = ReduceInto(start, updates, reduce == "mean" ? "sum" : reduce, true);
  if (reduce == "mean") {
    const Tensor counts = updates.Count(start, 0);  // the mean of nothing is NaN, unless there is an initial value
    reduced = reduced / Cast(call.has("initial") ? Maximum(counts, 1) : counts, data.dtype());
  }
  return Narrow(reduced, axis, 1, segments);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::scatter.src", Scatter("none")).MovingData({"self", "src"});
  registry.Add(
      {"aten::scatter.value", "aten::scatter.reduce", "aten::scatter.value_reduce", "aten::scatter_reduce.two"},
      Scatter("none"));
  registry.Add("aten::scatter_add", Scatter("sum")).MovingData({"self", "src"});
  registry.Add("aten::index_add", IndexAdd).LinearIn({"self", "source"});
  registry.Add("aten::index_copy", IndexCopy).MovingData({"self", "source"});
  registry.Add({"aten::index_fill.int_Scalar", "aten::index_fill.int_Tensor"}, IndexFill);
  registry.Add("aten::index_reduce", IndexReduce);
  registry.Add("aten::put", Put).MovingData({"self", "source"});
  registry.Add("aten::masked_scatter", MaskedScatter).MovingData({"self", "source"}).WithContiguousResult();
  registry.Add("aten::segment_reduce", SegmentReduce).WithContiguousResult();
}

}  // namespace tsonnx::symbolics::scattering
