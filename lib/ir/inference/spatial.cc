// Operators that slide a window over an image, or resample it.

#include <algorithm>
#include <cmath>

#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

// The attributes that place a kernel on the spatial axes.
class Window {
 public:
  Window(const Site& site, Dims kernel)
      : kernel_(std::move(kernel)),
        strides_(PerAxis(site, "strides", 1, 1)),
        dilations_(PerAxis(site, "dilations", 1, 1)),
        pads_(PerAxis(site, "pads", 2, 0)),
        output_padding_(PerAxis(site, "output_padding", 1, 0)),
        same_(site.String("auto_pad", "").starts_with("SAME")),
        ceil_mode_(site.Int("ceil_mode", 0) != 0) {}

  // The shape of the result, with `channels` channels.
  Dims Slide(const Dims& input, const Dim& channels) const {
    Dims shape = {input[0], channels};
    for (size_t axis = 0; axis < kernel_.size(); ++axis) shape.push_back(Positions(input[axis + 2], axis));
    return shape;
  }

  // The same for the transposed operator.
  Dims Spread(const Dims& input, const Dim& channels) const {
    Dims shape = {input[0], channels};
    for (size_t axis = 0; axis < kernel_.size(); ++axis) {
      const Dim& size = input[axis + 2];
      const Dim covered = (size - 1) * strides_[axis] + Extent(axis) + output_padding_[axis];
      shape.push_back(same_ ? size * strides_[axis] : covered - pads_[axis] - PadAfter(axis));
    }
    return shape;
  }

 private:
  Ints PerAxis(const Site& site, std::string_view name, size_t count, int64_t fallback) const {
    Ints values = site.node().Get(name, Ints(count * kernel_.size(), fallback));
    Require(values.size() == count * kernel_.size(), name, " has ", values.size(), " values for ", kernel_.size(),
            " axes");
    return values;
  }

  Dim Extent(size_t axis) const { return (kernel_[axis] - 1) * dilations_[axis] + 1; }
  int64_t PadAfter(size_t axis) const { return pads_[axis + kernel_.size()]; }

  Dim Positions(const Dim& size, size_t axis) const {
    if (same_) return CeilDiv(size, strides_[axis]);
    Dim overhang = PadAfter(axis) - Extent(axis);
    // Rounding up never adds a window that starts in the padding.
    if (ceil_mode_) overhang = Min(overhang + strides_[axis] - 1, -1);
    Dim positions = FloorDiv(size + pads_[axis] + overhang, strides_[axis]) + 1;
    Require(Possibly(GreaterOrEqual(positions, 0)), "a kernel of extent ", Extent(axis), " does not fit size ", size);
    return positions;
  }

  Dims kernel_;
  Ints strides_;
  Ints dilations_;
  Ints pads_;
  Ints output_padding_;
  bool same_;
  bool ceil_mode_;
};

void Convolve(Site& site, size_t weight_input) {
  const Dims weight = site.SpatialShape(weight_input);
  const Dims input = site.shape(0, weight.size());
  Agree(input[1], weight[1] * site.Int("group", 1));
  site.SetShape(Window(site, Dims(weight.begin() + 2, weight.end())).Slide(input, weight[0]));
}

void InferConv(Site& site) {
  site.RequireSameDType();
  Convolve(site, 1);
}

void InferConvInteger(Site& site) {
  Convolve(site, 1);
  site.SetDType(DType::kInt32);
}

void InferQLinearConv(Site& site) {
  Convolve(site, 3);
  site.SetDType(site.dtype(7));
}

void InferConvTranspose(Site& site) {
  site.RequireSameDType();
  const Dims weight = site.SpatialShape(1);
  const Dims input = site.shape(0, weight.size());
  Agree(input[1], weight[0]);
  Dims shape = Window(site, Dims(weight.begin() + 2, weight.end())).Spread(input, weight[1] * site.Int("group", 1));
  if (const auto* sizes = site.node().Find<Ints>("output_shape"))
    shape = Join({std::span(shape).first(2), ToDims(*sizes)});
  site.SetShape(std::move(shape));
}

Dims PoolKernel(const Site& site) { return ToDims(site.node().Get<Ints>("kernel_shape", {})); }

void InferPool(Site& site) {
  const Dims kernel = PoolKernel(site);
  const Dims input = site.shape(0, kernel.size() + 2);
  const Dims shape = Window(site, kernel).Slide(input, input[1]);
  site.SetShape(shape, 0);
  site.SetShape(shape, 1);
  site.SetDType(DType::kInt64, 1);
}

void InferGlobalPool(Site& site) {
  Dims shape = site.SpatialShape(0);
  std::fill(shape.begin() + 2, shape.end(), 1);
  site.SetShape(std::move(shape));
}

void InferMaxUnpool(Site& site) {
  const Dims kernel = PoolKernel(site);
  const Dims input = site.shape(0, kernel.size() + 2);
  site.SetShape(site.has(2) ? site.Elements(2, input.size()) : Window(site, kernel).Spread(input, input[1]));
}

void InferCol2Im(Site& site) {
  const Dims input = site.shape(0, 3);
  const std::optional<Dims> image = site.Elements(1);
  Require(image.has_value(), "the number of spatial axes must be known");
  const Dim channels = FloorDiv(input[1], Product(site.Elements(2, image->size())));
  site.SetShape(Join({Dims{input[0], channels}, *image}));
}

// Runtimes multiply in float32 or in float64, so the size stands only where rounding cannot matter.
Dim Scaled(const Dim& size, double scale) {
  if (const std::optional<int64_t> known = size.known()) {
    const double wide = std::floor(static_cast<double>(*known) * scale);
    const float narrow = std::floor(static_cast<float>(*known) * static_cast<float>(scale));
    return wide == narrow && wide < kSizeBounds.upper ? Dim(static_cast<int64_t>(wide)) : Dim::Unknown();
  }
  constexpr int64_t kDenominator = 64;
  const double numerator = scale * kDenominator;
  const bool exact = numerator == std::floor(numerator) && numerator < INT32_MAX;
  return exact ? FloorDiv(size * static_cast<int64_t>(numerator), kDenominator) : Dim::Unknown();
}

void InferResize(Site& site) {
  Dims shape = site.shape(0);
  const int64_t rank = std::ssize(shape);
  const Ints axes = NormalizeAxes(site.node().Get("axes", FirstAxes(rank)), rank);
  Dims sizes = UnknownSizes(axes.size());
  if (site.has(3)) {
    if (site.String("keep_aspect_ratio_policy", "stretch") == "stretch") sizes = site.Elements(3, axes.size());
  } else if (const std::optional<TensorData>& scales = site.input(2).constant) {
    Require(scales->numel() == std::ssize(axes), "it has ", scales->numel(), " scales for ", axes.size(), " axes");
    for (int64_t i = 0; i < std::ssize(axes); ++i) sizes[i] = Scaled(shape[axes[i]], scales->DoubleAt(i));
  }
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  site.SetShape(std::move(shape));
}

void InferGridSample(Site& site) {
  const Dims input = site.SpatialShape(0);
  const Dims grid = site.shape(1, input.size());
  site.SetShape(Join({Dims{Agree(input[0], grid[0]), input[1]}, std::span(grid).subspan(1, grid.size() - 2)}));
}

void InferAffineGrid(Site& site) {
  const Dims theta = site.shape(0, 3);
  const std::optional<Dims> size = site.Elements(1);
  Require(size && size->size() > 2, "the number of spatial axes must be known");
  site.SetShape(Join({Dims{Agree(theta[0], size->front())}, std::span(*size).subspan(2), Dims{size->size() - 2}}));
}

void InferRoiAlign(Site& site) {
  site.RequireSameDType({0, 1});
  site.SetShape({Agree(site.shape(1, 2)[0], site.shape(2, 1)[0]), site.shape(0, 4)[1], site.Int("output_height", 1),
                 site.Int("output_width", 1)});
}

void InferMaxRoiPool(Site& site) {
  site.RequireSameDType();
  const Dims leading = {site.shape(1, 2)[0], site.shape(0, 4)[1]};
  site.SetShape(Join({leading, ToDims(site.node().Get<Ints>("pooled_shape", {}))}));
}

void InferNonMaxSuppression(Site& site) {
  site.SetShape({Dim::Unknown(), 3});
  site.SetDType(DType::kInt64);
}

}  // namespace

void AddSpatialRules(Rules& rules) {
  rules.Add({"Conv", "DeformConv"}, InferConv);
  rules.Add({"ConvInteger"}, InferConvInteger);
  rules.Add({"QLinearConv"}, InferQLinearConv);
  rules.Add({"ConvTranspose"}, InferConvTranspose);
  rules.Add({"AveragePool", "LpPool", "MaxPool"}, InferPool);
  rules.Add({"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool"}, InferGlobalPool);
  rules.Add({"MaxUnpool"}, InferMaxUnpool);
  rules.Add({"Col2Im"}, InferCol2Im);
  rules.Add({"Resize"}, InferResize);
  rules.Add({"GridSample"}, InferGridSample);
  rules.Add({"AffineGrid"}, InferAffineGrid);
  rules.Add({"RoiAlign"}, InferRoiAlign);
  rules.Add({"MaxRoiPool"}, InferMaxRoiPool);
  rules.Add({"NonMaxSuppression"}, InferNonMaxSuppression);
}

}  // namespace tsonnx::ir::inference
