// Sorting, and what is read from a sorted lane. Among equal elements the sort is stable, which is one of the orders
// that PyTorch allows where it promises none.

#include <cstdint>
#include <memory>
#include <string>

#include "symbolics/common/lanes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::sorting {
namespace {

// Where PyTorch selects without a stable sort, which of equal elements it names is an accident of its algorithm. Ties
// are the rule among integers, so their indices cannot be exported, though their values can.
Tuple WithoutTiedIndices(const Lanes& lanes, Tuple result) {
  if (IsFloating(lanes.tensor().dtype())) return result;
  result.items[1] = Poison{std::make_shared<const ir::Diagnostic>(ir::Diagnostic{
      .reason = "among equal integers, the indices that PyTorch picks follow no rule",
      .hint = "take them from sort(stable=True), or convert the input to a float dtype to accept any order of ties"})};
  return result;
}

Tuple SortLanes(Call& call) {
  if (call.flag("stable", false) && TargetHas(call, Fault::kUnstableSort)) RefuseForTarget(call, "has no stable sort");
  const Lanes lanes(call);
  const auto [values, indices] = TopK(lanes.tensor(), lanes.axis(), lanes.length(), call.flag("descending"));
  return Tuple{{lanes.Mapped(values), lanes.Mapped(indices)}};
}

Value ArgSort(Call& call) { return SortLanes(call).items[1]; }

Value SortFirstAxis(Call& call) {
  const Tensor self = call.tensor("self");
  return self.rank() == 0 ? self : Sorted(self, 0).values;
}

Value Top(Call& call) {
  call.ignore({"sorted"});
  const Lanes lanes(call);
  const Dim k = call.dim("k");
  RaiseUnless(Possibly(LessOrEqual(k, lanes.length())), "selected index k out of range");
  const auto [values, indices] = TopK(lanes.tensor(), lanes.axis(), k, call.flag("largest"));
  return WithoutTiedIndices(lanes, {{lanes.Mapped(values), lanes.Mapped(indices)}});
}

// From each lane, the element at a place in its sorted order.
Tuple Pick(const Lanes& lanes, const Picked& sorted, const Tensor& place) {
  return Tuple{{lanes.Reduced(GatherElements(sorted.values, lanes.axis(), place)),
                lanes.Reduced(GatherElements(sorted.indices, lanes.axis(), place))}};
}

Value KthValue(Call& call) {
  const Lanes lanes(call);
  const auto [values, indices] = TopK(lanes.tensor(), lanes.axis(), call.dim("k"), false);
  const auto last = [&](const Tensor& x) { return lanes.Reduced(Slice(x, lanes.axis(), -1)); };
  return WithoutTiedIndices(lanes, {{last(values), last(indices)}});
}

enum class NaNs : uint8_t { kPropagate, kSkip };

Tensor CountNumbers(const Tensor& x, int64_t axis) { return Sum(Cast(!IsNaN(x), kInt64), {axis}, true); }

// The lower of two middles. The first NaN comes right after the numbers.
Tensor MedianPlace(const Lanes& lanes, NaNs nans) {
  const Tensor numbers = CountNumbers(lanes.tensor(), lanes.axis());
  const Tensor middle = (numbers - 1) / 2;
  return nans == NaNs::kSkip ? middle : Where(numbers < lanes.length(), numbers, middle);
}

Symbolic MedianWithIndex(NaNs nans) {
  return [nans](Call& call) {
    const Lanes lanes(call);
    return Pick(lanes, Sorted(lanes.tensor(), lanes.axis()), MedianPlace(lanes, nans));
  };
}

// The median of nothing is NaN, or what the processor converts that to.
Scalar MedianOfNothing(DType dtype) {
  if (IsFloating(dtype)) return kNaN;
  if (dtype == kInt64) return INT64_MIN;
  return dtype == kInt32 ? INT32_MIN : 0;
}

Symbolic MedianOfAll(NaNs nans) {
  return [nans](Call& call) {
    const Lanes lanes(call);
    const Tensor sorted = Sorted(lanes.tensor(), 0).values;
    const Tensor padded = PadAxis(sorted, 0, 0, 1, MedianOfNothing(sorted.dtype()));
    return lanes.Reduced(Gather(padded, 0, MedianPlace(lanes, nans)));
  };
}

// The smallest of the most frequent values, and its last occurrence: where the first longest run ends.
Value Mode(Call& call) {
  constexpr int64_t kStableUpTo = 16;  // PyTorch sorts shorter lanes by insertion
  const Lanes lanes(call);
  const int64_t axis = lanes.axis();
  const Picked sorted = Sorted(lanes.tensor(), axis);
  const Tensor repeats = Eq(Slice(sorted.values, axis, 1), Slice(sorted.values, axis, 0, -1));
  const Tensor continues = AssumeShape(PadAxis(Cast(repeats, kInt64), axis, 1, 0), sorted.values.shape());
  // Of each stretch: the repeats at its end, and whether it holds nothing else.
  const Tensors runs = PrefixScan({continues, continues}, axis, [](const Tensors& earlier, const Tensors& later) {
    return Tensors{later[0] + later[1] * earlier[0], later[1] * earlier[1]};
  });
  const Tuple result = Pick(lanes, sorted, ArgExtremum(Extreme::kMax, runs[0], axis, true));
  return Provably(LessOrEqual(lanes.length(), kStableUpTo)) ? result : WithoutTiedIndices(lanes, result);
}

Tensor InterpolateAt(const Tensor& sorted, const Tensor& place, const std::string& how) {
  const auto at = [&](const Tensor& whole) { return GatherElements(sorted, -1, Cast(whole, kInt64)); };
  if (how == "lower") return at(Floor(place));
  if (how == "higher") return at(Ceil(place));
  if (how == "nearest") return at(Round(place));
  RaiseUnless(how == "linear" || how == "midpoint", "unknown interpolation '", how, "'");
  const Tensor below = Floor(place);
  return Lerp(at(below), at(Ceil(place)), how == "linear" ? place - below : ScalarLike(place, 0.5));
}

Symbolic Quantile(NaNs nans) {
  return [nans](Call& call) {
    const Lanes lanes(call);
    const Tensor x = MoveAxis(lanes.tensor(), lanes.axis(), -1);
    RaiseUnless(IsFloating(x.dtype()), "quantile takes a floating-point dtype, not ", x.dtype());
    const Tensor q = Cast(call.tensor("q"), x.dtype());
    const Tensor numbers = CountNumbers(x, -1);
    Tensor place = Maximum(Flatten(q) * Cast(numbers - 1, x.dtype()), 0);
    if (nans == NaNs::kPropagate) place = Where(numbers < lanes.length(), Cast(numbers, x.dtype()), place);
    const Tensor found = InterpolateAt(Sorted(x, x.rank() - 1).values, place, call.string("interpolation"));

    Dims shape = lanes.ReducedShape();
    if (q.rank() > 0) shape.insert(shape.begin(), q.size(0));
    return Reshape(MoveAxis(found, -1, 0), shape);
  };
}

Tensor AsIndices(Call& call, const Tensor& places) { return call.flag("out_int32") ? Cast(places, kInt32) : places; }

Value SearchSortedSequence(Call& call) {
  Tensor boundaries = call.tensor("sorted_sequence");
  if (call.has("sorter")) boundaries = GatherElements(boundaries, -1, call.tensor("sorter"));
  const bool by_side = call.string("side", "left") == "right";
  return AsIndices(call, SearchSorted(boundaries, call.tensor("self"), call.flag("right") || by_side));
}

Value Bucketize(Call& call) {
  const Tensor boundaries = call.tensor("boundaries");
  RaiseUnless(boundaries.rank() == 1, "boundaries must have one dimension, but have ", boundaries.rank());
  return AsIndices(call, SearchSorted(boundaries, call.tensor("self"), call.flag("right")));
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::sort", "aten::sort.stable"}, SortLanes);
  registry.Add({"aten::argsort", "aten::argsort.stable"}, ArgSort);
  registry.Add("aten::msort", SortFirstAxis);
  registry.Add("aten::topk", Top);
  registry.Add("aten::kthvalue", KthValue);
  registry.Add("aten::median", MedianOfAll(NaNs::kPropagate));
  registry.Add("aten::nanmedian", MedianOfAll(NaNs::kSkip));
  registry.Add("aten::median.dim", MedianWithIndex(NaNs::kPropagate));
  registry.Add("aten::nanmedian.dim", MedianWithIndex(NaNs::kSkip));
  registry.Add("aten::mode", Mode);
  registry.Add({"aten::quantile", "aten::quantile.scalar"}, Quantile(NaNs::kPropagate)).WithContiguousResult(false);
  registry.Add({"aten::nanquantile", "aten::nanquantile.scalar"}, Quantile(NaNs::kSkip)).WithContiguousResult(false);
  registry.Add({"aten::searchsorted.Tensor", "aten::searchsorted.Scalar"}, SearchSortedSequence)
      .Promoting(Promote::kCommon, {"sorted_sequence", "self"});
  registry.Add({"aten::bucketize.Tensor", "aten::bucketize.Scalar"}, Bucketize)
      .Promoting(Promote::kCommon, {"self", "boundaries"});
}

}  // namespace tsonnx::symbolics::sorting
