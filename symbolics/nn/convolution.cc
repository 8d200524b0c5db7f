#include "symbolics/common/complex_math.h"
#include "symbolics/common/convolve.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics::convolution {
namespace {

struct Padding {
  Dims before;
  Dims after;
};

Padding PaddingOf(Call& call, const Tensor& weight, const Ints& dilation) {
  const size_t spatial = dilation.size();
  const auto* mode = call.value("padding").get_if<std::string>();
  if (mode == nullptr) return {call.dims("padding", spatial), call.dims("padding", spatial)};
  Padding padding{Dims(spatial, 0), Dims(spatial, 0)};
  if (*mode == "valid") return padding;
  RaiseUnless(*mode == "same", "invalid padding string: '", *mode, "'");
  RaiseUnless(call.integers("stride", spatial) == Ints(spatial, 1),
              "padding='same' is not supported for strided convolutions");
  const Dims kernel = LastSizes(weight, std::ssize(dilation));
  for (size_t i = 0; i < spatial; ++i) {
    const Dim total = dilation[i] * (kernel[i] - 1);
    padding.before[i] = FloorDiv(total, 2);
    padding.after[i] = total - padding.before[i];
  }
  return padding;
}

// The convolutions differ in which arguments they have, not in what those mean.
Value Conv(Call& call) {
  call.ignore({"kernel_size", "benchmark", "deterministic", "cudnn_enabled", "allow_tf32"});
  Tensor input = TensorAt(call, 0);
  const Tensor weight = call.tensor("weight");
  RaiseUnless(weight.rank() >= 3, "weight should have at least three dimensions");
  Require(weight.size(0) != 0 && weight.size(1) != 0, "a convolution over no channels is not supported");
  const size_t spatial = weight.rank() - 2;
  Convolution settings{.stride = call.integers("stride", spatial),
                       .dilation = call.has("dilation") ? call.integers("dilation", spatial) : Ints(spatial, 1),
                       .groups = call.integer("groups", 1),
                       .transposed = call.flag("transposed", call.has("output_padding"))};
  if (settings.transposed) {
    settings.padding = call.integers("padding", spatial);
    settings.output_padding = call.integers("output_padding", spatial);
  } else {
    call.ignore({"output_padding"});
    const auto [before, after] = PaddingOf(call, weight, settings.dilation);
    if (const auto known = ir::Known(before); known && before == after) {
      settings.padding = *known;
    } else {
      input = OnEachPart(input, [&](const Tensor& part) { return PadLastAxes(part, before, after); });
    }
  }
  const std::optional<Tensor> bias = call.optional_tensor("bias");
  if (!IsComplex(input.dtype())) return Convolve(input, weight, bias, settings);
  const Tensor result = Multilinear(
      {input, weight}, [&](const Tensors& real) { return Convolve(real[0], real[1], std::nullopt, settings); });
  const auto per_channel = [&](const Tensor& part) { return AlongAxis(part, 0, weight.rank() - 1); };
  return bias ? Plus(result, OnEachPart(*bias, per_channel)) : result;
}

// Time, batch, channels; the weight is [kernel, in, out].
Value ConvTbc(Call& call) {
  const Tensor input = Permute(call.tensor("self"), {1, 2, 0});
  const Tensor weight = Permute(call.tensor("weight"), {2, 1, 0});
  return Permute(Convolve(input, weight, call.tensor("bias"), {.padding = {call.integer("pad")}}), {2, 0, 1});
}

// [..., height, width] to [..., kernel height, kernel width, rows of windows, columns of windows].
Tensor ImagePatches(Call& call, const Tensor& padded) {
  return Patches(padded, call.dims("kernel_size", 2), call.integers("stride", 2), call.integers("dilation", 2));
}

Value ImageToColumns(Call& call) {
  const Dims padding = call.dims("padding", 2);
  const Tensor patches = ImagePatches(call, PadLastAxes(call.tensor("self"), padding, padding));
  const Dims sizes = LastSizes(patches, 5);
  return Reshape(patches, WithLastSizes(patches, 5, {sizes[0] * sizes[1] * sizes[2], sizes[3] * sizes[4]}));
}

// Adds each element of the columns to the pixel that im2col would have taken it from.
Tensor ScatterColumns(Call& call, const Tensor& columns, const Dims& size, const Ints& padding) {
  const Dims padded = {size[0] + (2 * padding[0]), size[1] + (2 * padding[1])};
  const Dim area = ir::Product(padded);
  const Tensor pixels = Flatten(ImagePatches(call, Reshape(Iota(call, area), padded)));
  const Dim channels = FloorDiv(columns.size(1), ir::Product(call.dims("kernel_size", 2)));
  const Tensor updates = Reshape(columns, {columns.size(0), channels, pixels.size(0)});
  const Tensor blank = Full(call, {columns.size(0), channels, area}, 0, columns.dtype());
  const Tensor sums = ScatterAlong(blank, 2, pixels, updates, "add");
  const Tensor image = Reshape(sums, WithLastSizes(sums, 1, padded));
  return Narrow(Narrow(image, 2, padding[0], size[0]), 3, padding[1], size[1]);
}

Value ColumnsToImage(Call& call) {
  const Dims size = call.dims("output_size", 2);
  const Ints padding = call.integers("padding", 2);
  return Batched(call.tensor("self"), 1,
                 [&](const Tensor& columns) { return ScatterColumns(call, columns, size, padding); });
}

}  // namespace

void Register(Registry& registry) {
  registry
      .Add({"aten::conv1d",
            "aten::conv1d.padding",
            "aten::conv2d",
            "aten::conv2d.padding",
            "aten::conv3d",
            "aten::conv3d.padding",
            "aten::conv_transpose1d",
            "aten::conv_transpose2d.input",
            "aten::conv_transpose3d.input",
            "aten::convolution",
            "aten::_convolution",
            "aten::_convolution.deprecated",
            "aten::_convolution_mode",
            "aten::thnn_conv2d",
            "aten::_slow_conv2d_forward",
            "aten::slow_conv3d",
            "aten::slow_conv3d_forward",
            "aten::slow_conv_dilated2d",
            "aten::slow_conv_dilated3d",
            "aten::slow_conv_transpose2d",
            "aten::slow_conv_transpose3d"},
           Conv)
      .TakingComplex();
  registry.Add("aten::conv_tbc", ConvTbc);
  registry.Add("aten::im2col", ImageToColumns).MovingData();
  registry.Add("aten::col2im", ColumnsToImage).MovingData();
}

}  // namespace tsonnx::symbolics::convolution
