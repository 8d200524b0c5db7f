#include "symbolics/common/lanes.h"

#include <span>
#include <utility>

#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics {
namespace {

// TopK itself, which leaves the place of NaN open.
Picked TopKOfNumbers(const Tensor& x, int64_t axis, const Dim& count, bool descending) {
  Dims shape = x.shape();
  shape[axis] = count;
  // ONNX Runtime divides by the number of rows before the axis, unless it is asked for nothing.
  const Dim rows = TargetHas(x.context(), Fault::kEmptyOperands) ? ir::Product(std::span(shape).first(axis)) : 1;
  const Tensor asked = IntsTensor(x.context(), {count * Min(rows, 1)});
  const Tensors top = EmitMany(2, "TopK", {x, asked}, {{"axis", axis}, {"largest", descending}});
  if (Provably(Greater(rows, 0))) return {AssumeShape(top[0], shape), AssumeShape(top[1], shape)};
  return {Reshape(top[0], shape), Reshape(top[1], shape)};
}

Tensor TopIndices(const Tensor& x, int64_t axis, const Dim& count, bool descending) {
  if (x.dtype() == kBool) return TopKOfNumbers(Cast(x, kInt32), axis, count, descending).indices;
  if (x.dtype() != kFloat64) {
    // float64 has room for a key between the largest number and the infinity that stands for NaN.
    const Tensor key = Where(IsNaN(x), kInfinity, Minimum(Cast(x, kFloat64), Highest(kFloat64)));
    return TopKOfNumbers(key, axis, count, descending).indices;
  }
  // NaN ties with infinity, so a first sort puts it on the right side.
  const Tensor nan = IsNaN(x);
  const Tensor order = TopIndices(nan, axis, x.size(axis), descending);
  const Tensor key = GatherElements(Where(nan, kInfinity, x), axis, order);
  return GatherElements(order, axis, TopKOfNumbers(key, axis, count, descending).indices);
}

}  // namespace

Lanes::Lanes(Call& call)
    : original_(call.tensor("self")),
      flattened_(!call.has("dim") || original_.rank() == 0),
      keepdim_(call.flag("keepdim", false)),
      tensor_(flattened_ ? Flatten(original_) : original_),
      axis_(call.has("dim") ? call.axis("dim", original_) : 0) {}

Dims Lanes::ReducedShape() const {
  if (flattened_) return keepdim_ ? Dims(original_.rank(), 1) : Dims{};
  Dims shape = tensor_.shape();
  shape[axis_] = 1;
  if (!keepdim_) shape.erase(shape.begin() + axis_);
  return shape;
}

Tensor Lanes::Mapped(const Tensor& lanes) const { return flattened_ ? Reshape(lanes, original_.shape()) : lanes; }

Tensor Lanes::Reduced(const Tensor& one_each) const {
  if (!keepdim_) return Squeeze(one_each, axis_);
  return flattened_ ? Reshape(one_each, ReducedShape()) : one_each;
}

Picked TopK(const Tensor& x, int64_t axis, const Dim& count, bool descending) {
  if (IsInteger(x.dtype())) return TopKOfNumbers(x, axis, count, descending);
  const Tensor indices = TopIndices(x, axis, count, descending);
  return {GatherElements(x, axis, indices), indices};
}

namespace {

// Runs `step(power, state)` for each power of two below `limit`, in rising order: unrolled if the limit is known.
Tensors ForPowersOfTwo(const Dim& limit, Tensors state,
                       const std::function<Tensors(const Tensor& power, const Tensors& state)>& step) {
  Context& context = state.front().context();
  if (const auto known = limit.known()) {
    for (int64_t power = 1; power < *known; power *= 2) state = step(IntTensor(context, power), state);
    return state;
  }
  const Tensor end = IntTensor(context, limit);
  state.push_back(IntTensor(context, 1));
  state = While(
      state, [&](const Tensors& carried) { return carried.back() < end; },
      [&](const Tensors& carried) {
        Tensors next = step(carried.back(), Tensors(carried.begin(), carried.end() - 1));
        next.push_back(carried.back() * 2);
        return next;
      });
  state.pop_back();
  return state;
}

}  // namespace

Tensors PrefixScan(const Tensors& elements, int64_t axis,
                   const std::function<Tensors(const Tensors& earlier, const Tensors& later)>& combine) {
  const Dims shape = elements.front().shape();
  const Tensor positions = Iota(elements.front().context(), shape[axis]);
  return ForPowersOfTwo(shape[axis], elements, [&](const Tensor& distance, const Tensors& totals) {
    const Tensor source = positions - distance;  // a negative one wraps round, and its result is dropped
    const Tensor reaches = Unsqueeze(source >= 0, AxisRange(1, std::ssize(shape) - axis));
    Tensors earlier;
    for (const Tensor& total : totals) earlier.push_back(Gather(total, axis, source));
    Tensors next = combine(earlier, totals);
    for (size_t i = 0; i < next.size(); ++i) next[i] = AssumeShape(Where(reaches, next[i], totals[i]), shape);
    return next;
  });
}

// Bisects as PyTorch does, so that the two agree on NaN as well.
Tensor SearchSorted(const Tensor& boundaries, const Tensor& values, bool right) {
  Context& context = values.context();
  const Dim count = boundaries.size(-1);
  const Dims shape = values.shape();
  const Tensor padded = PadAxis(boundaries, -1, 0, 1);  // a finished search may point past the end
  const Tensors whole = {Full(context, shape, 0, kInt64), Full(context, shape, count, kInt64)};
  return ForPowersOfTwo(count + 1, whole,
                        [&](const Tensor& /*power*/, const Tensors& range) {
                          const Tensor& low = range[0];
                          const Tensor& high = range[1];
                          const Tensor middle = (low + high) / 2;
                          const Tensor probe =
                              padded.rank() == 1 ? Gather(padded, 0, middle) : GatherElements(padded, -1, middle);
                          const Tensor below = (right ? probe > values : probe >= values) | Eq(low, high);
                          return Tensors{Where(below, low, middle + 1), Where(below, middle, high)};
                        })
      .front();
}

}  // namespace tsonnx::symbolics
