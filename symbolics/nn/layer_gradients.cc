// The derivatives of pools, convolutions and norms, which a model calls by taking a gradient inside its forward.

#include "symbolics/common/convolve.h"
#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics::layer_gradients {
namespace {

// Each result that `output_mask` asks for, and None for the others.
Value Masked(Call& call, const std::vector<std::function<Value()>>& results) {
  Tuple all;
  for (const Value& is_wanted : *call.value("output_mask").children()) {
    all.items.push_back(is_wanted.as<Scalar>().Is(0) ? Value() : results.at(all.items.size())());
  }
  return all;
}

Ints AllButChannels(const Tensor& x) { return Joined(Ints{0}, AxisRange(2, x.rank())); }

Value OfMaxPool(Call& call) {
  call.ignore({"kernel_size", "stride", "padding", "dilation", "ceil_mode"});  // the indices say it all
  const int64_t spatial = call.schema().name == "aten::max_pool3d_with_indices_backward" ? 3 : 2;
  const auto flat = [&](const Tensor& x) { return MergeAxes(x, x.rank() - spatial, x.rank()); };
  const Tensor self = call.tensor("self");
  return Reshape(ScatterElements(FullLike(flat(self), 0), -1, flat(call.tensor("indices")),
                                 flat(call.tensor("grad_output")), "add"),
                 self.shape());
}

// [windows, size]: 1 where a position lies in a window, whose ends are [windows, 1].
Tensor Membership(const Tensor& first, const Tensor& end, const Dim& size, DType dtype) {
  const Tensor positions = Iota(first.context(), size);
  return Cast((positions >= first) & (positions < end), dtype);
}

Tensor SpreadBack(const Tensor& gradient, const Tensors& shares) {
  return MatrixProduct(MatrixProduct(Transpose(shares[0], 0, 1), gradient), shares[1]);
}

Value OfAveragePool(Call& call) {
  call.ignore({"ceil_mode"});  // the gradient has as many windows
  const Tensor gradient = call.tensor("grad_output");
  const Dims kernel = call.dims("kernel_size", 2);
  const Dims stride = call.dims("stride", 2);
  const Dims padding = call.dims("padding", 2);
  const bool counts_padding = call.flag("count_include_pad");
  Tensors shares;
  for (const int64_t i : {0, 1}) {
    const Dim size = call.tensor("self").size(i - 2);
    const Tensor first =
        (IotaAlong(call, gradient.size(i - 2), 0, 2) * (stride.empty() ? kernel : stride)[i]) - padding[i];
    const Tensor end = Minimum(first + kernel[i], size + padding[i]);
    const Tensor count = counts_padding ? end - first : Minimum(end, size) - Maximum(first, 0);
    const Tensor members = Membership(first, end, size, gradient.dtype());
    shares.push_back(call.has("divisor_override") ? members : members / Cast(count, gradient.dtype()));
  }
  return SpreadBack(call.has("divisor_override") ? gradient / call.scalar("divisor_override") : gradient, shares);
}

Value OfAdaptiveAveragePool(Call& call) {
  const Tensor gradient = call.tensor("grad_output");
  Tensors shares;
  for (const int64_t axis : {-2, -1}) {
    const Dim size = call.tensor("self").size(axis);
    const Dim count = Max(gradient.size(axis), 1);
    const Tensor edges = IotaAlong(call, gradient.size(axis), 0, 2) * size;
    const Tensor first = edges / count;
    const Tensor end = (edges + (size + count - 1)) / count;
    shares.push_back(Membership(first, end, size, gradient.dtype()) / Cast(end - first, gradient.dtype()));
  }
  return SpreadBack(gradient, shares);
}

// Each tap of the kernel met the elements of `wide` in a patch, and those of `narrow` in their own places.
Tensor OfKernel(const Tensor& wide, const Tensor& narrow, const Dims& shape, const Convolution& settings) {
  const int64_t spatial = wide.rank() - 2;
  const Dims padding = ir::ToDims(settings.padding);
  Tensor patches = Patches(PadLastAxes(wide, padding, padding), Dims(shape.begin() + 2, shape.end()), settings.stride,
                           settings.dilation);
  for (int64_t axis = -spatial; axis < 0; ++axis) patches = Narrow(patches, axis, 0, narrow.size(axis));
  const Dim places = ir::Product(LastSizes(narrow, spatial));
  const Tensor rows = Reshape(narrow, {narrow.size(0), settings.groups, FloorDiv(shape[0], settings.groups), places});
  const Tensor columns =
      Reshape(patches, {wide.size(0), settings.groups, ir::Product(std::span(shape).subspan(1)), places});
  return Reshape(Sum(MatrixProduct(rows, Transpose(columns, 2, 3)), {0}), shape);
}

Value OfConvolution(Call& call) {
  call.ignore({"bias_sizes", "output_padding"});
  const Tensor gradient = call.tensor("grad_output");
  const Tensor input = call.tensor("input");
  const Tensor weight = call.tensor("weight");
  const int64_t spatial = weight.rank() - 2;
  const Convolution settings{call.integers("stride", spatial), call.integers("padding", spatial),
                             call.integers("dilation", spatial), call.integer("groups")};
  const bool was_transposed = call.flag("transposed");
  const auto of_input = [&] {
    Tensor result = Convolve(
        gradient, weight, std::nullopt,
        was_transposed ? settings : Convolution{settings.stride, {0}, settings.dilation, settings.groups, true});
    for (int64_t i = 0; i < spatial; ++i) {
      if (!was_transposed) result = PadAxis(result, i + 2, 0, settings.stride[i] - 1);  // which no window has reached
      result = Narrow(result, i + 2, was_transposed ? 0 : settings.padding[i], input.size(i + 2));
    }
    return result;
  };
  return Masked(call, {of_input,
                       [&] {
                         return OfKernel(was_transposed ? gradient : input, was_transposed ? input : gradient,
                                         weight.shape(), settings);
                       },
                       [&] { return Sum(gradient, AllButChannels(gradient)); }});
}

// Of the input of (x - mean) * factor, where both come from x along these axes.
Tensor OfStandardizing(const Tensor& gradient, const Tensor& scores, const Tensor& factor, const Ints& axes) {
  return (gradient - Average(gradient, axes, true) - (scores * Average(gradient * scores, axes, true))) * factor;
}

Value OfLayerNorm(Call& call) {
  call.ignore({"bias"});
  const Tensor gradient = call.tensor("grad_out");
  const int64_t first = gradient.rank() - std::ssize(call.dims("normalized_shape"));
  const Tensor factor = call.tensor("rstd");
  const Tensor scores = (call.tensor("input") - call.tensor("mean")) * factor;
  const Tensor scaled = call.has("weight") ? gradient * call.tensor("weight") : gradient;
  return Masked(call, {[&] { return OfStandardizing(scaled, scores, factor, AxisRange(first, gradient.rank())); },
                       [&] { return Sum(gradient * scores, AxisRange(0, first)); },
                       [&] { return Sum(gradient, AxisRange(0, first)); }});
}

Value OfBatchNorm(Call& call) {
  call.ignore({"running_mean", "running_var", "save_mean", "save_invstd", "eps"});  // half of them, by the mode
  const Tensor gradient = call.tensor("grad_out");
  const auto per_channel = [&](std::string_view name) { return AlongAxis(call.tensor(name), 1, gradient.rank()); };
  const bool trains = call.flag("train");
  const Tensor factor = trains ? per_channel("save_invstd") : 1 / Sqrt(per_channel("running_var") + call.scalar("eps"));
  const Tensor scores = (call.tensor("input") - per_channel(trains ? "save_mean" : "running_mean")) * factor;
  const Tensor scaled = call.has("weight") ? gradient * per_channel("weight") : gradient;
  const Ints axes = AllButChannels(gradient);
  return Masked(call, {[&] { return trains ? OfStandardizing(scaled, scores, factor, axes) : scaled * factor; },
                       [&] { return Sum(gradient * scores, axes); }, [&] { return Sum(gradient, axes); }});
}

Value OfGroupNorm(Call& call) {
  call.ignore({"N", "C", "HxW"});
  const Tensor gradient = call.tensor("grad_out");
  const Dim groups = call.dim("group");
  const auto grouped = [&](const Tensor& x) {
    return Reshape(x, {x.size(0), groups, FloorDiv(x.size(1), groups) * ir::Product(LastSizes(x, x.rank() - 2))});
  };
  const Tensor factor = Unsqueeze(call.tensor("rstd"), 2);
  const Tensor scores = (grouped(call.tensor("input")) - Unsqueeze(call.tensor("mean"), 2)) * factor;
  const Tensor scaled = call.has("weight") ? gradient * AlongAxis(call.tensor("weight"), 1, gradient.rank()) : gradient;
  const Ints axes = AllButChannels(gradient);
  return Masked(call, {[&] { return Reshape(OfStandardizing(grouped(scaled), scores, factor, {2}), gradient.shape()); },
                       [&] { return Sum(gradient * Reshape(scores, gradient.shape()), axes); },
                       [&] { return Sum(gradient, axes); }});
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::max_pool2d_with_indices_backward", "aten::max_pool3d_with_indices_backward",
                "aten::adaptive_max_pool2d_backward"},
               OfMaxPool);
  registry.Add("aten::avg_pool2d_backward", OfAveragePool);
  registry.Add("aten::_adaptive_avg_pool2d_backward", OfAdaptiveAveragePool);
  registry.Add("aten::convolution_backward", OfConvolution);
  registry.Add("aten::native_layer_norm_backward", OfLayerNorm);
  registry.Add("aten::native_batch_norm_backward", OfBatchNorm);
  registry.Add("aten::native_group_norm_backward", OfGroupNorm);
}

}  // namespace tsonnx::symbolics::layer_gradients
