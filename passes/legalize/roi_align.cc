// RoiAlign(x, regions)  =>  Loop(regions, {a weighted sum of gathered corners})
//
// RoiAlign as a Loop over the regions. Below opset 16 the operator cannot shift by half a pixel, and from opset 22 on
// ONNX Runtime does not have it.

#include <string>

#include "lib/target/support.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

using enum DType;

constexpr int kHalfPixelOpset = 16;

bool IsAligned(const ir::Node& node) {
  return node.Get<std::string>("coordinate_transformation_mode", "half_pixel") == "half_pixel";
}

Expr At(Expr x, int64_t index) { return Op("Gather", {x, {x.builder, x.builder->Int(index)}}); }
Expr Unsqueeze(Expr x, const Ints& axes) { return Op("Unsqueeze", {x, x.IntList(axes)}); }

// The pixels along one axis that make up each bin, and their shares. Both are [bins, 2 * samples].
struct Taps {
  Expr pixels;
  Expr weights;
};

Taps TapsAlong(const ir::Node& node, Expr start, Expr end, int64_t bins, Expr pixel_count) {
  const DType dtype = start.dtype();
  const auto count_up_to = [&](Expr count) { return Cast(Iota(Cast(count, kInt64)), dtype); };
  const Expr bin_count = start.Like(static_cast<double>(bins));
  const Expr bin_size = (IsAligned(node) ? end - start : Op("Max", {end - start, start.Like(1)})) / bin_count;
  const auto ratio = static_cast<double>(node.Int("sampling_ratio", 0));
  const Expr samples = ratio > 0 ? start.Like(ratio) : Op("Ceil", {bin_size});
  const Expr places =
      start + Unsqueeze(count_up_to(bin_count), {1}) * bin_size + (count_up_to(samples) + 0.5) * bin_size / samples;

  const Expr size = Cast(pixel_count, dtype);
  const Expr share = Cast(Op("Not", {Op("Or", {(places < -1), (places > size)})}), dtype) / samples;
  const Expr clamped = Op("Min", {Op("Max", {places, start.Like(0)}), size - 1});
  const Expr below = Op("Floor", {clamped});
  const Expr fraction = clamped - below;
  return {.pixels = Cast(Concat({below, Op("Min", {below + 1, size - 1})}, 1), kInt64),
          .weights = Concat({(1 - fraction) * share, fraction * share}, 1)};
}

}  // namespace

Replacement RoiAlignAsLoop(const Site& site) {
  const ir::Node& node = site.node;
  const bool missing = site.opset < kHalfPixelOpset ? IsAligned(node) : site.support()->runs.empty();
  if (!missing || node.Get<std::string>("mode", "avg") != "avg") return std::nullopt;

  const Expr x = Widened(site.input(0));
  const Expr shape = Op("Shape", {x});
  const Expr height = At(shape, 2);
  const Expr width = At(shape, 3);
  const Expr pixels = Op("Flatten", {Op("Transpose", {x}, {{"perm", Ints{0, 2, 3, 1}}})}, {{"axis", 3}});
  const Expr scaled = Widened(site.input(1)) * node.Get("spatial_scale", 1.0F);
  const Expr boxes = IsAligned(node) ? scaled - 0.5 : scaled;
  const Expr images = site.input(2);
  const Ints bins = {node.Int("output_height", 1), node.Int("output_width", 1)};

  const Expr pooled = Map(Op("Size", {images}), [&](Expr region) {
    const Expr box = Op("Gather", {boxes, region});
    const Taps rows = TapsAlong(node, At(box, 1), At(box, 3), bins[0], height);
    const Taps columns = TapsAlong(node, At(box, 0), At(box, 2), bins[1], width);
    const Expr lines = Op("Gather", {images, region}) * height + Unsqueeze(rows.pixels, {2, 3});
    const Expr taken = Op("Gather", {pixels, lines * width + columns.pixels});
    const Expr weights = Unsqueeze(Unsqueeze(rows.weights, {2, 3}) * columns.weights, {4});
    return Op("ReduceSum", {taken * weights, x.IntList({1, 3})}, {{"keepdims", 0}});
  });
  const Expr channels_last = Reshape(pooled, Concat({Size(images, 0), x.IntList(bins), Size(x, 1)}, 0));
  return With(Cast(Op("Transpose", {channels_last}, {{"perm", Ints{0, 3, 1, 2}}}), site.input(0).dtype()));
}

}  // namespace tsonnx::passes
