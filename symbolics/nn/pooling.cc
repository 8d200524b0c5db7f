#include <algorithm>
#include <vector>

#include "symbolics/common/bins.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/reduce.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics::pooling {
namespace {

// A window that slides along one axis.
struct Window {
  Dim size;  // of the axis
  Dim kernel;
  Dim stride;
  Dim before = 0;
  Dim after = 0;
  int64_t dilation = 1;

  Dim Extent() const { return (dilation * (kernel - 1)) + 1; }
  Dim Count() const { return FloorDiv(before + size + after - Extent(), stride) + 1; }
  Tensor Starts(Context& context) const { return (Iota(context, Count()) * stride) - before; }

  // ceil_mode admits a window that overhangs by less than a stride, unless it starts in the padding. At every size,
  // those are the windows that fit this much padding. ONNX's own ceil_mode has changed its meaning, so is never used.
  void RoundUp() {
    after = Min(before + stride - 1, Extent() - 1);
    if (size.known()) after = Max(before, ((Count() - 1) * stride) + Extent() - size - before);
  }
};
using Windows = std::vector<Window>;

Dims PooledSizes(const Tensor& x, int64_t spatial) {
  RaiseUnless(x.rank() == spatial + 1 || x.rank() == spatial + 2, "expected a ", spatial + 1, "D or ", spatial + 2,
              "D input, but got ", ir::ToString(x.shape()));
  return LastSizes(x, spatial);
}

Windows WindowsOf(Call& call, int64_t spatial) {
  const Dims sizes = PooledSizes(call.tensor("self"), spatial);
  const Dims kernel = call.dims("kernel_size", spatial);
  const Dims stride = call.dims("stride", spatial);
  const Dims padding = call.dims("padding", spatial);
  const Ints dilation = call.has("dilation") ? call.integers("dilation", spatial) : Ints(spatial, 1);
  Windows windows;
  for (int64_t i = 0; i < spatial; ++i) {
    Window window{sizes[i], kernel[i], stride.empty() ? kernel[i] : stride[i], padding[i], padding[i], dilation[i]};
    RaiseUnless(Possibly(LessOrEqual(2 * window.before, window.Extent())),
                "pad should be at most half of effective kernel size");
    if (call.flag("ceil_mode")) window.RoundUp();
    RaiseUnless(Possibly(Greater(window.Count(), 0)), "the output size is too small");
    windows.push_back(window);
  }
  return windows;
}

bool CoverEverything(const Windows& windows) {
  return std::ranges::all_of(windows, [](const Window& window) {
    return window.kernel == window.size && window.before == 0 && window.dilation == 1;
  });
}

// The attributes of MaxPool or AveragePool, if they can describe the windows.
std::optional<ir::Attributes> PoolAttributes(const Windows& windows) {
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads(2 * windows.size());
  for (size_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    const auto known = ir::Known(Dims{window.kernel, window.stride, window.before, window.after});
    // ONNX Runtime wants less padding than the kernel has elements, however far dilation spreads them.
    if (!known || !Provably(Less(Max(window.before, window.after), window.kernel))) return std::nullopt;
    kernel.push_back((*known)[0]);
    strides.push_back((*known)[1]);
    pads[i] = (*known)[2];
    pads[i + windows.size()] = (*known)[3];
    dilations.push_back(window.dilation);
  }
  ir::Attributes attributes = {{"kernel_shape", kernel}, {"pads", pads}, {"strides", strides}};
  if (dilations != Ints(windows.size(), 1)) attributes.emplace_back("dilations", dilations);
  return attributes;
}

std::vector<Bins> BinsOf(Context& context, const Windows& windows) {
  std::vector<Bins> axes;
  for (const Window& window : windows) {
    const Tensor starts = window.Starts(context);
    const Tensor ends = Minimum(starts + (window.Extent() - 1), window.size - 1);
    if (window.dilation == 1) {
      axes.push_back({Maximum(starts, 0), ends, window.kernel});
    } else {
      const Tensor first = Maximum(starts, Remainder(starts, window.dilation));
      axes.push_back({first, ends - Remainder(ends - first, window.dilation), window.kernel, window.dilation});
    }
  }
  return axes;
}

bool HasMaxPoolKernel(DType dtype) { return IsFloating(dtype) || dtype == kUInt8 || dtype == kInt8; }

Tensor Pool(std::string_view op, const Tensor& x, const Windows& windows, const ir::Attributes& attributes = {}) {
  return Batched(x, std::ssize(windows), [&](const Tensor& batch) { return Emit(op, {batch}, attributes); });
}

// ONNX Runtime's global pooling fails on no channels.
bool HasChannels(const Tensor& x, const Windows& windows) {
  return x.rank() > std::ssize(windows) && Provably(Greater(x.size(-1 - std::ssize(windows)), 0));
}

Tensor MaxOverWindows(const Tensor& x, const Windows& windows) {
  if (CoverEverything(windows) && HasImageKernels(x.dtype())) {
    if (HasChannels(x, windows)) return Pool("GlobalMaxPool", x, windows);
    return Extremum(Extreme::kMax, x, AxisRange(x.rank() - std::ssize(windows), x.rank()), true);
  }
  const auto attributes = PoolAttributes(windows);
  if (attributes && HasMaxPoolKernel(x.dtype())) return Pool("MaxPool", x, windows, *attributes);
  return MaxOverBins(x, BinsOf(x.context(), windows)).values;
}

// Padding counts towards the divisor only if `count_padding`, and then all of it.
Tensor AverageOverWindows(const Tensor& x, const Windows& windows, bool count_padding) {
  if (CoverEverything(windows) && IsFloating(x.dtype())) {
    const Ints axes = AxisRange(x.rank() - std::ssize(windows), x.rank());
    const bool has_kernel = HasImageKernels(x.dtype()) && axes.front() == 2 && HasChannels(x, windows);
    return has_kernel && !IsLongSum(x, axes) ? Emit("GlobalAveragePool", {x}) : Average(x, axes, true);
  }
  if (auto attributes = PoolAttributes(windows); attributes && HasImageKernels(x.dtype())) {
    attributes->emplace_back("count_include_pad", count_padding);
    return Pool("AveragePool", x, windows, *attributes);
  }
  const std::vector<Bins> axes = BinsOf(x.context(), windows);
  Tensors sides;
  for (size_t i = 0; i < axes.size(); ++i) {
    sides.push_back(count_padding ? IntsTensor(x.context(), {windows[i].kernel}) : axes[i].Sizes());
  }
  return AverageOverBins(x, axes, Volumes(sides));
}

Value MaxPool(Call& call, int64_t spatial) { return MaxOverWindows(call.tensor("self"), WindowsOf(call, spatial)); }

// ONNX's own indices are off where a window holds only -inf, or a NaN. Unread, these cost nothing.
Value MaxPoolWithIndices(Call& call, int64_t spatial) {
  const Tensor self = call.tensor("self");
  const Windows windows = WindowsOf(call, spatial);
  return Tuple{{MaxOverWindows(self, windows), MaxOverBins(self, BinsOf(call, windows)).indices}};
}

Value AveragePool(Call& call, int64_t spatial) {
  const Tensor self = call.tensor("self");
  Windows windows = WindowsOf(call, spatial);
  const bool count_padding = call.flag("count_include_pad");
  if (call.has("divisor_override")) {
    RaiseUnless(call.dim("divisor_override") != 0, "divisor must be not zero");
    return AverageOverBins(self, BinsOf(call, windows), IntTensor(call, call.dim("divisor_override")));
  }
  const bool overhangs = std::ranges::any_of(windows, [](const Window& each) { return each.after != each.before; });
  if (!count_padding || !overhangs) return AverageOverWindows(self, windows, count_padding);
  // The declared padding counts but the overhang does not, so the first becomes part of the input.
  Dims padding;
  for (Window& window : windows) {
    padding.push_back(window.before);
    window = {window.size + (2 * window.before), window.kernel, window.stride, 0, window.after - window.before};
  }
  return AverageOverWindows(PadLastAxes(self, padding, padding), windows, false);
}

// Adaptive bins are a sliding window when there is one of them, or when they divide the axis evenly.
std::optional<Windows> EvenWindows(const Dims& sizes, const Dims& counts) {
  Windows windows;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (counts[i] == 0) return std::nullopt;
    const Dim kernel = FloorDiv(sizes[i], counts[i]);
    if (kernel * counts[i] != sizes[i]) return std::nullopt;
    windows.push_back({sizes[i], kernel, kernel});
  }
  return windows;
}

// Bin i runs from floor(i * size / count) up to ceil((i + 1) * size / count).
std::vector<Bins> AdaptiveBins(Context& context, const Dims& sizes, const Dims& counts) {
  std::vector<Bins> axes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Dim count = Max(counts[i], 1);
    const Tensor edges = Iota(context, counts[i]) * sizes[i];
    const Tensor first = edges / count;
    axes.push_back({first, (edges + (sizes[i] - 1)) / count, Min(sizes[i], CeilDiv(sizes[i], count) + 1)});
  }
  return axes;
}

Value AdaptiveAveragePool(Call& call, int64_t spatial) {
  const Tensor self = call.tensor("self");
  const Dims sizes = LastSizes(self, spatial);
  const Dims counts = call.dims("output_size", spatial);
  if (sizes == counts) return self;
  if (const auto windows = EvenWindows(sizes, counts)) return AverageOverWindows(self, *windows, false);
  const std::vector<Bins> axes = AdaptiveBins(call, sizes, counts);
  Tensors sides;
  for (const Bins& bins : axes) sides.push_back(bins.Sizes());
  return AverageOverBins(self, axes, Volumes(sides));
}

Value AdaptiveMaxPool(Call& call, int64_t spatial) {
  const Tensor self = call.tensor("self");
  const Dims sizes = PooledSizes(self, spatial);
  const Dims counts = call.dims("output_size", spatial);
  const auto [values, indices] = MaxOverBins(self, AdaptiveBins(call, sizes, counts));
  const auto windows = EvenWindows(sizes, counts);
  return Tuple{{windows ? MaxOverWindows(self, *windows) : values, indices}};
}

Value MaxUnpool(Call& call, int64_t spatial) {
  call.ignore({"stride", "padding"});
  const Tensor self = call.tensor("self");
  const Dims size = call.dims("output_size", spatial);
  const Dims flat = WithLastSizes(self, spatial, {ir::Product(PooledSizes(self, spatial))});
  const Tensor blank = Full(call, WithLastSizes(self, spatial, {ir::Product(size)}), 0, self.dtype());
  const Tensor indices = Reshape(call.tensor("indices"), flat);
  return Reshape(ScatterElements(blank, -1, indices, Reshape(self, flat)), WithLastSizes(self, spatial, size));
}

// The operator's name says how many axes it pools: "aten::max_pool2d".
Symbolic ByName(Value (*pool)(Call&, int64_t spatial)) {
  return [pool](Call& call) {
    const std::string& name = call.schema().name;
    return pool(call, name[name.find_first_of("123")] - '0');
  };
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::max_pool1d", "aten::max_pool2d", "aten::max_pool3d"}, ByName(MaxPool));
  registry.Add({"aten::max_pool1d_with_indices", "aten::max_pool2d_with_indices", "aten::max_pool3d_with_indices"},
               ByName(MaxPoolWithIndices));
  registry.Add({"aten::avg_pool1d", "aten::avg_pool2d", "aten::avg_pool3d"}, ByName(AveragePool));
  registry.Add({"aten::adaptive_avg_pool1d", "aten::adaptive_avg_pool2d", "aten::adaptive_avg_pool3d",
                "aten::_adaptive_avg_pool2d", "aten::_adaptive_avg_pool3d"},
               ByName(AdaptiveAveragePool));
  registry.Add({"aten::adaptive_max_pool1d", "aten::adaptive_max_pool2d", "aten::adaptive_max_pool3d"},
               ByName(AdaptiveMaxPool));
  registry.Add({"aten::max_unpool2d", "aten::max_unpool3d"}, ByName(MaxUnpool));
  registry.Decline({"aten::fractional_max_pool2d", "aten::fractional_max_pool3d"},
                   "its windows are drawn at random, also in eval mode", "use adaptive max pooling for inference");
}

}  // namespace tsonnx::symbolics::pooling
