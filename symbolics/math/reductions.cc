// Sums, products, extremes and tests over axes.

#include <algorithm>
#include <functional>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::reductions {
namespace {

Tensor Total(const Tensor& x, const Ints& axes, bool keepdim) {
  if (x.dtype() == kBool) return Any(x, axes, keepdim);
  if (IsComplex(x.dtype())) return Tensor::Complex(Total(x.stored(), axes, keepdim));
  return Cast(Sum(IsLongSum(x, axes) ? WideUnlessShort(x, axes) : x, axes, keepdim), x.dtype());
}

Tensor Product(const Tensor& x, const Ints& axes, bool keepdim) {
  return x.dtype() == kBool ? All(x, axes, keepdim) : Reduce("ReduceProd", x, axes, keepdim);
}

Tensor ZeroForNaN(const Tensor& x) { return IsFloating(x.dtype()) ? Where(IsNaN(x), 0, x) : x; }

using Reducer = std::function<Tensor(const Tensor& x, const Ints& axes, bool keepdim)>;

Symbolic Accumulate(const Reducer& reduce) {
  return [reduce](Call& call) {
    const auto [self, axes, keepdim] = ReadReduction(call);
    return reduce(ToAccumulate(call, self), axes, keepdim);
  };
}

Value NanSum(Call& call) {
  const auto [self, axes, keepdim] = ReadReduction(call);
  return Total(ToAccumulate(call, ZeroForNaN(self)), axes, keepdim);
}

Tensor MeanOf(const Tensor& x, const Ints& axes, bool keepdim) {
  RaiseUnless(IsFloating(StoredAs(x.dtype())), "mean takes a floating-point or complex dtype, not ", x.dtype());
  return IsComplex(x.dtype()) ? Tensor::Complex(Average(x.stored(), axes, keepdim)) : Average(x, axes, keepdim);
}

Tensor MeanOfNumbers(const Tensor& x, const Ints& axes, bool keepdim) {
  const Tensor wide = Widened(WideUnlessShort(x, axes));
  return Cast(Sum(ZeroForNaN(wide), axes, keepdim) / Sum(Cast(!IsNaN(x), wide.dtype()), axes, keepdim), x.dtype());
}

// The primitives keep the dtype.
Symbolic Primitive(const Reducer& reduce) {
  return [reduce](Call& call) {
    const auto [x, axes, keepdim] = ReadPrimitiveReduction(call);
    return Cast(reduce(x, axes, keepdim), call.optional_dtype("output_dtype").value_or(x.dtype()));
  };
}

Value SumToSize(Call& call) {
  const Tensor self = call.tensor("self");
  const Dims size = call.dims("size");
  const int64_t leading = self.rank() - std::ssize(size);
  RaiseUnless(leading >= 0, "size ", ir::ToString(size), " is not expandable to ", ir::ToString(self.shape()));
  if (size == self.shape()) return size.empty() ? ToAccumulate(call, self) : self;
  if (!IsFloating(self.dtype()) && self.dtype() != kInt64 && leading == 0) {
    const auto differs = [&](int64_t axis) { return Provably(NotEqual(size[axis], self.size(axis))); };
    Require(std::ranges::any_of(AxisRange(0, self.rank()), differs),
            "the dtype of the result depends on whether anything is summed, which only the run-time sizes tell");
  }
  Tensor x = Sum(ToAccumulate(call, self), AxisRange(0, leading));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (size[axis] == x.size(axis)) continue;
    const auto summed = [&] { return Tensors{Sum(x, {axis}, true)}; };
    x = If(Eq(IntTensor(call, size[axis]), 1), summed, [&] { return Tensors{x}; }).front();
  }
  return AssumeShape(x, size);
}

Value Trace(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() == 2, "trace expects a matrix, but got a tensor of rank ", self.rank());
  const Tensor diagonal = Iota(call, Min(self.size(0), self.size(1))) * (self.size(1) + 1);
  return Sum(ToAccumulate(call, Gather(Flatten(self), 0, diagonal)), {0});
}

Tensor Largest(const Tensor& x, const Ints& axes, bool keepdim) { return Extremum(Extreme::kMax, x, axes, keepdim); }
Tensor Smallest(const Tensor& x, const Ints& axes, bool keepdim) { return Extremum(Extreme::kMin, x, axes, keepdim); }

Tensor CountNonZero(const Tensor& x, const Ints& axes, bool keepdim) {
  return Sum(Cast(NonZero(x), kInt64), axes, keepdim);
}

Symbolic Over(const Reducer& reduce) {
  return [reduce](Call& call) {
    const auto [self, axes, keepdim] = ReadReduction(call);
    return reduce(self, axes, keepdim);
  };
}

Value SmallestAndLargest(Call& call) { return Tuple{{Over(Smallest)(call), Over(Largest)(call)}}; }

Symbolic Position(Extreme which) {
  return [which](Call& call) {
    const Lanes lanes(call);
    if (lanes.drops_axis()) return ArgExtremum(which, lanes.tensor(), lanes.axis());
    return lanes.Reduced(ArgExtremum(which, lanes.tensor(), lanes.axis(), true));
  };
}

Symbolic ValueAndPosition(Extreme which) {
  return [which](Call& call) {
    const auto [self, axes, keepdim] = ReadReduction(call);
    return Tuple{{Extremum(which, self, axes, keepdim), Position(which)(call)}};
  };
}

// Here an empty list of axes reduces nothing, and uint8 stays uint8.
Symbolic Test(const Reducer& test) {
  return [test](Call& call) {
    auto [self, axes, keepdim] = ReadReduction(call);
    if (call.has("dim") && call.integers("dim").empty()) axes.clear();
    return Cast(test(self, axes, keepdim), self.dtype() == kUInt8 ? kUInt8 : kBool);
  };
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::sum", "aten::sum.dim_IntList"}, Accumulate(Total)).TakingComplex();
  registry.Add("aten::nansum", NanSum);
  registry.Add({"aten::mean", "aten::mean.dim"}, Accumulate(MeanOf)).TakingComplex();
  registry.Add("aten::nanmean", Accumulate(MeanOfNumbers));
  registry.Add({"aten::prod", "aten::prod.dim_int"}, Accumulate(Product));
  registry.Add("aten::sum_to_size", SumToSize).MayAlias().LinearIn();
  registry.Add("aten::trace", Trace).LinearIn();
  AddFloating(registry, {"aten::logsumexp", "aten::special_logsumexp"}, Over(LogSumExp));

  registry.Add({"aten::max", "aten::amax"}, Over(Largest));
  registry.Add({"aten::min", "aten::amin"}, Over(Smallest));
  registry.Add({"aten::aminmax", "aten::_aminmax", "aten::_aminmax.dim"}, SmallestAndLargest);
  registry.Add("aten::max.dim", ValueAndPosition(Extreme::kMax));
  registry.Add("aten::min.dim", ValueAndPosition(Extreme::kMin));
  registry.Add("aten::argmax", Position(Extreme::kMax));
  registry.Add("aten::argmin", Position(Extreme::kMin));

  registry.Add({"aten::any", "aten::any.dim", "aten::any.dims", "aten::_is_any_true"}, Test(Any));
  registry.Add({"aten::all", "aten::all.dim", "aten::all.dims", "aten::_is_all_true"}, Test(All));
  registry.Add({"aten::count_nonzero", "aten::count_nonzero.dim_IntList"}, Over(CountNonZero)).TakingComplex();

  registry.Add("prims::sum", Primitive(Total));
  registry.Add("prims::prod", Primitive(Product));
  registry.Add("prims::amax", Primitive(Largest));
  registry.Add("prims::amin", Primitive(Smallest));
}

}  // namespace tsonnx::symbolics::reductions
