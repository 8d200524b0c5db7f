#include "symbolics/common/convolve.h"

#include <algorithm>
#include <functional>

#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics {
namespace {

Convolution ForEachAxis(Convolution settings, int64_t spatial) {
  for (Ints* list : {&settings.stride, &settings.padding, &settings.dilation, &settings.output_padding}) {
    if (list->size() == 1) list->resize(spatial, list->front());
    RaiseUnless(std::ssize(*list) == spatial, "expected a single integer or a list of ", spatial, " values");
  }
  return settings;
}

// PyTorch allows that below the dilation. ONNX Runtime then miscounts the input's pixels.
bool PadsPastAStride(const Convolution& settings) {
  return settings.transposed && !std::ranges::equal(settings.output_padding, settings.stride, std::less());
}

// Whether the padding of a transposed convolution can crop all of its output, on which ONNX Runtime fails.
bool MayCropEverything(const Tensor& x, const Tensor& weight, const Convolution& settings) {
  for (int64_t i = 0; settings.transposed && i < std::ssize(settings.stride); ++i) {
    const Dim spread = (Max(x.size(i + 2), 1) - 1) * settings.stride[i];
    const Dim full = spread + (settings.dilation[i] * (weight.size(i + 2) - 1)) + settings.output_padding[i] + 1;
    if (settings.padding[i] > 0 && Possibly(Equal(full, 2 * settings.padding[i]))) return true;
  }
  return false;
}

Tensor ConvolveNatively(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Convolution& settings) {
  if (TargetHas(x.context(), Fault::kEmptyOperands) && MayCropEverything(x, weight, settings)) {
    Convolution unpadded = settings;
    std::ranges::fill(unpadded.padding, 0);
    Tensor result = ConvolveNatively(x, weight, bias, unpadded);
    for (int64_t axis = 2; axis < x.rank(); ++axis) {
      const int64_t padding = settings.padding[axis - 2];
      result = Narrow(result, axis, padding, result.size(axis) - (2 * padding));
    }
    return result;
  }
  Ints pads = settings.padding;
  pads.insert(pads.end(), settings.padding.begin(), settings.padding.end());
  ir::Attributes attributes = {
      {"dilations", settings.dilation}, {"group", settings.groups}, {"pads", pads}, {"strides", settings.stride}};
  if (const auto kernel = ir::Known(LastSizes(weight, weight.rank() - 2))) {
    attributes.emplace_back("kernel_shape", *kernel);
  }
  if (!settings.transposed) return Emit("Conv", {x, weight, bias}, attributes);
  attributes.emplace_back("output_padding", settings.output_padding);
  return Emit("ConvTranspose", {x, weight, bias}, attributes);
}

// A convolution without padding, as a matrix product with the patches of `x`.
Tensor MultiplyPatches(const Tensor& x, const Tensor& weight, const Ints& stride, const Ints& dilation,
                       int64_t groups) {
  const int64_t spatial = std::ssize(stride);
  const Tensor patches = Patches(x, LastSizes(weight, spatial), stride, dilation);
  const Dims windows = LastSizes(patches, spatial);
  const Dim depth = ir::Product(LastSizes(weight, spatial + 1));
  const Tensor filters = Reshape(weight, {groups, FloorDiv(weight.size(0), groups), depth});
  const Tensor columns = Reshape(patches, {x.size(0), groups, depth, ir::Product(windows)});
  Dims shape = WithLastSizes(x, spatial, windows);
  shape[1] = weight.size(0);
  return Reshape(MatrixProduct(filters, columns), shape);
}

// The input over which an ordinary convolution gives the transposed one: zeros between and around the elements.
Tensor SpreadOut(Tensor x, const Tensor& weight, const Convolution& settings) {
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const int64_t stride = settings.stride[axis - 2];
    const int64_t padding = settings.padding[axis - 2];
    const Dim reach = settings.dilation[axis - 2] * (weight.size(axis) - 1);
    const Dim after = reach + settings.output_padding[axis - 2];
    Dims shape = x.shape();
    shape[axis] *= stride;
    x = Reshape(PadAxis(Unsqueeze(x, axis + 1), axis + 1, 0, stride - 1), shape);
    x = Narrow(PadAxis(x, axis, reach, after), axis, padding, shape[axis] - stride + 1 + reach + after - (2 * padding));
  }
  return x;
}

// The weight of that convolution: [in, out / groups, kernel...] becomes [out, in / groups, reversed kernel...].
Tensor Mirror(const Tensor& weight, int64_t groups) {
  Dims shape = weight.shape();
  const Dim inputs = FloorDiv(shape[0], groups);
  const Tensor grouped = Reshape(weight, {groups, inputs, shape[1], ir::Product(LastSizes(weight, weight.rank() - 2))});
  shape[0] = shape[1] * groups;
  shape[1] = inputs;
  return Reshape(Flip(Transpose(grouped, 1, 2), {3}), shape);
}

Tensor ConvolveByProduct(const Tensor& x, const Tensor& weight, const Convolution& settings) {
  if (settings.transposed) {
    const Tensor spread = SpreadOut(x, weight, settings);
    const Ints stride(settings.stride.size(), 1);
    return MultiplyPatches(spread, Mirror(weight, settings.groups), stride, settings.dilation, settings.groups);
  }
  const Dims padding = ir::ToDims(settings.padding);
  return MultiplyPatches(PadLastAxes(x, padding, padding), weight, settings.stride, settings.dilation, settings.groups);
}

}  // namespace

Tensor Convolve(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias, const Convolution& settings) {
  RaiseUnless(weight.rank() >= 3, "weight should have at least three dimensions");
  RaiseUnless(x.dtype() == weight.dtype(), "input type (", x.dtype(), ") and weight type (", weight.dtype(),
              ") should be the same");
  const int64_t spatial = weight.rank() - 2;
  const Convolution each = ForEachAxis(settings, spatial);
  return Batched(x, spatial, [&](const Tensor& batch) {
    for (int64_t i = 0; !each.transposed && i < spatial; ++i) {
      RaiseUnless(
          Possibly(Greater(batch.size(i + 2) + (2 * each.padding[i]), each.dilation[i] * (weight.size(i + 2) - 1))),
          "the kernel ", ir::ToString(LastSizes(weight, spatial)), " is larger than the padded input ",
          ir::ToString(x.shape()));
    }
    if (HasImageKernels(x.dtype()) && !PadsPastAStride(each)) return ConvolveNatively(batch, weight, bias, each);
    const Tensor result = ConvolveByProduct(batch, weight, each);
    return bias ? result + AlongAxis(*bias, 1, result.rank()) : result;
  });
}

}  // namespace tsonnx::symbolics
