#include "symbolics/common/bins.h"

#include <ranges>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics {
namespace {

// int64[windows, widest]. A narrower window runs on past its last element.
Tensor Reach(const Bins& bins) {
  const Tensor steps = Iota(bins.first.context(), bins.widest);
  return Unsqueeze(bins.first, 1) + (bins.step == 1 ? steps : steps * bins.step);
}

// The same, but a narrower window repeats its last element.
Tensor Members(const Bins& bins) { return Minimum(Reach(bins), Unsqueeze(Maximum(bins.last, 0), 1)); }

Tensor Winner(const Tensor& windows, int64_t axis) {
  Tensor largest = Emit("ArgMax", {windows}, {{"axis", axis}});
  if (!IsFloating(windows.dtype())) return largest;
  const Tensor places = AlongAxis(Cast(Iota(windows.context(), windows.size(axis)), kInt32), axis, windows.rank());
  const Tensor last_nan = Cast(Reduce("ReduceMax", Where(IsNaN(windows), places, -1), {axis}, true), kInt64);
  return Where(last_nan < 0, largest, last_nan);
}

Scalar Least(DType dtype) {
  if (IsFloating(dtype)) return -kInfinity;
  return static_cast<int64_t>(Lowest(dtype));
}

}  // namespace

Maxima MaxOverBins(const Tensor& x, const std::vector<Bins>& axes) {
  const Dims plane = LastSizes(x, std::ssize(axes));
  Maxima maxima{x, Expand(Reshape(Iota(x.context(), ir::Product(plane)), plane), x.shape())};
  int64_t axis = x.rank();
  for (const Bins& bins : std::views::reverse(axes)) {
    --axis;
    const Tensor members = Members(bins);
    const Tensor windows = Gather(maxima.values, axis, members);
    const Tensor winner = Winner(windows, axis + 1);
    const auto take = [&](const Tensor& from) { return Squeeze(GatherElements(from, axis + 1, winner), axis + 1); };
    maxima = {take(windows), take(Gather(maxima.indices, axis, members))};
    if (Possibly(Less(x.size(axis), bins.step)) && bins.step > 1) {  // a window may step over the whole axis
      maxima.values = Where(AlongAxis(bins.last < bins.first, axis, x.rank()), Least(x.dtype()), maxima.values);
    }
  }
  return maxima;
}

Tensor AverageOverBins(const Tensor& x, const std::vector<Bins>& axes, const Tensor& divisor) {
  Tensor sums = Widened(x);
  int64_t axis = x.rank() - std::ssize(axes);
  for (const Bins& bins : axes) {
    const Tensor inside = Unsqueeze(Reach(bins) <= Unsqueeze(bins.last, 1), AxisRange(2, x.rank() - axis + 1));
    sums = Sum(Where(inside, Gather(sums, axis, Members(bins)), 0), {axis + 1});
    ++axis;
  }
  return Cast(sums / Cast(divisor, sums.dtype()), x.dtype());
}

Tensor Volumes(const Tensors& sides) {
  Tensor volumes = sides.front();
  for (size_t i = 1; i < sides.size(); ++i) volumes = Unsqueeze(volumes, -1) * sides[i];
  return volumes;
}

}  // namespace tsonnx::symbolics
