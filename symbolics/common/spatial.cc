#include "symbolics/common/spatial.h"

#include <algorithm>

#include "symbolics/common/movement.h"

namespace tsonnx::symbolics {

Dims LastSizes(const Tensor& x, int64_t count) {
  RaiseUnless(x.rank() >= count, "expected at least ", count, " dimensions, but got ", ir::ToString(x.shape()));
  const Dims shape = x.shape();
  return {shape.end() - count, shape.end()};
}

Dims WithLastSizes(const Tensor& x, int64_t count, const Dims& replacement) {
  return Spliced(x.shape(), x.rank() - count, x.rank(), replacement);
}

Tensor Batched(const Tensor& x, int64_t spatial, const std::function<Tensor(const Tensor&)>& layer) {
  if (x.rank() == spatial + 2) return layer(x);
  RaiseUnless(x.rank() == spatial + 1, "expected a ", spatial + 1, "D (unbatched) or ", spatial + 2,
              "D (batched) input, but got ", ir::ToString(x.shape()));
  return Squeeze(layer(Unsqueeze(x, 0)), 0);
}

Tensor PadLastAxes(const Tensor& x, const Dims& before, const Dims& after) {
  Dims pads;
  for (const Dims& side : {before, after}) {
    pads.insert(pads.end(), x.rank() - std::ssize(side), 0);
    pads.insert(pads.end(), side.begin(), side.end());
  }
  if (std::ranges::all_of(pads, [](const Dim& pad) { return pad == 0; })) return x;
  return Emit("Pad", {x, IntsTensor(x.context(), pads)});
}

Tensor Patches(const Tensor& x, const Dims& kernel, const Ints& stride, const Ints& dilation) {
  const int64_t spatial = std::ssize(kernel);
  const int64_t leading = x.rank() - spatial;
  Tensor patches = x;
  for (int64_t i = spatial - 1; i >= 0; --i) {
    const Dim windows = FloorDiv(x.size(leading + i) - (dilation[i] * (kernel[i] - 1)) - 1, stride[i]) + 1;
    RaiseUnless(Possibly(Greater(windows, 0)), "the kernel is larger than the padded input");
    const Tensor within = IotaAlong(x.context(), kernel[i], 0, 2) * dilation[i];
    patches = Gather(patches, leading + i, within + (Iota(x.context(), windows) * stride[i]));
  }
  Ints order = AxisRange(0, leading);
  for (const int64_t first : {leading, leading + 1}) {
    for (int64_t i = 0; i < spatial; ++i) order.push_back(first + (2 * i));
  }
  return Permute(patches, order);
}

}  // namespace tsonnx::symbolics
