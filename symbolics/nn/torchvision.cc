#include <algorithm>

#include "symbolics/common/convolve.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics::torchvision {
namespace {

Value NonMaximumSuppression(Call& call) {
  const Tensor boxes = call.tensor("dets");
  if (boxes.dtype() == kFloat64) {
    RefuseWithHint("ONNX's NonMaxSuppression works in float32", "convert the boxes and scores to float32");
  }
  const double threshold = call.real("iou_threshold");
  Require(threshold >= 0, "ONNX's NonMaxSuppression takes no negative threshold");
  // ONNX reorders the corners of an inverted box, whereas for torchvision such a box overlaps nothing.
  const Tensors corners = Split(Cast(boxes, kFloat32), 1, {2, 2});
  const Tensor upright = Concat({corners[0], Maximum(corners[0], corners[1])}, 1);
  const Tensor scores = Unsqueeze(Cast(call.tensor("scores"), kFloat32), {0, 1});
  const Tensor kept = Emit("NonMaxSuppression", {Unsqueeze(upright, 0), scores, IntsTensor(call, {kEnd}),
                                                 Full(call, {1}, std::min(threshold, 1.0), kFloat32)});
  return Select(kept, 1, 2);
}

// A region is its image's index and then x1, y1, x2, y2.
Tensor ImageIndices(const Tensor& regions) { return Cast(Select(regions, 1, 0), kInt64); }

Tensor AlignRegions(Call& call) {
  const Tensor regions = call.tensor("rois");
  return Emit("RoiAlign", {call.tensor("input"), Slice(regions, 1, 1), ImageIndices(regions)},
              {{"coordinate_transformation_mode", call.flag("aligned", true) ? "half_pixel" : "output_half_pixel"},
               {"output_height", call.integer("pooled_height")},
               {"output_width", call.integer("pooled_width")},
               {"sampling_ratio", std::max<int64_t>(call.integer("sampling_ratio"), 0)},
               {"spatial_scale", call.real("spatial_scale")}});
}

Value PoolRegions(Call& call) {
  const Tensor pooled = Emit("MaxRoiPool", {call.tensor("input"), call.tensor("rois")},
                             {{"pooled_shape", Ints{call.integer("pooled_height"), call.integer("pooled_width")}},
                              {"spatial_scale", call.real("spatial_scale")}});
  return Tuple{{pooled, BackwardOnly("argmax")}};
}

// Position-sensitive pooling gives each bin channels of its own. This is int64[channels, height, width]: which.
Tensor ChannelOfEachBin(Call& call) {
  const Dim channels = call.tensor("input").size(1);
  const Dim height = call.dim("pooled_height");
  const Dim width = call.dim("pooled_width");
  RaiseUnless(Possibly(Equal(Mod(channels, height * width), 0)),
              "input channels must be a multiple of pooling height * pooling width");
  return Reshape(Iota(call, channels), {FloorDiv(channels, height * width), height, width});
}

Value AlignByPosition(Call& call) {
  const Tensor all = AlignRegions(call);
  const Dim bins = all.size(2) * all.size(3);
  const Tensor places = (ChannelOfEachBin(call) * bins) + Reshape(Iota(call, bins), {all.size(2), all.size(3)});
  return Tuple{{Gather(Reshape(all, {all.size(0), all.size(1) * bins}), 1, places), BackwardOnly("channel_mapping")}};
}

// Where the bins of each region begin and end along one axis of the image: int64[regions, 1, height, width], with 1 for
// the other axis.
struct Edges {
  Tensor begin;
  Tensor end;
};

Edges EdgesAlong(Call& call, int64_t axis, const Dim& bins) {
  const auto corner = [&](int64_t column) {
    const Tensor scaled = Select(call.tensor("rois"), 1, column) * call.scalar("spatial_scale");
    return Unsqueeze(CopySign(Floor(Abs(scaled) + 0.5), scaled), {1, 2, 3});
  };
  const int64_t column = axis == 3 ? 1 : 2;
  const Tensor origin = corner(column);
  const Tensor step = Maximum(corner(column + 2) - origin, 1) / bins;
  const Tensor bin = Cast(IotaAlong(call, bins, axis, 4), step.dtype());
  const auto clipped = [&](const Tensor& offset) {
    return Minimum(Cast(Relu(origin + offset), kInt64), call.tensor("input").size(axis) - 1);
  };
  return {clipped(Floor(bin * step)), clipped(Ceil((bin + 1) * step))};
}

// The sum over a bin is read off the four corners of a table of running sums.
Value PoolByPosition(Call& call) {
  const Tensor input = call.tensor("input");
  const Tensor table = Flatten(CumSum(CumSum(Cast(input, kFloat64), 2, true), 3, true));
  const Tensor planes =
      (Unsqueeze(ImageIndices(call.tensor("rois")), {1, 2, 3}) * input.size(1)) + ChannelOfEachBin(call);
  const auto before = [&](const Tensor& row, const Tensor& column) {
    return Gather(table, 0, (((planes * input.size(2)) + row) * input.size(3)) + column);
  };
  const Edges rows = EdgesAlong(call, 2, call.dim("pooled_height"));
  const Edges columns = EdgesAlong(call, 3, call.dim("pooled_width"));
  const Tensor sums = (before(rows.end, columns.end) - before(rows.begin, columns.end)) -
                      (before(rows.end, columns.begin) - before(rows.begin, columns.begin));
  const Tensor areas = Maximum((rows.end - rows.begin) * (columns.end - columns.begin), 1);
  return Tuple{{Cast(sums / Cast(areas, kFloat64), input.dtype()), BackwardOnly("channel_mapping")}};
}

// Where each tap of a deformable kernel reads along one axis of the image, from -1 to 1. `shifts` is [images, kernel
// height, kernel width, height, width].
Tensor TapPositions(Call& call, const Tensor& shifts, int64_t axis) {
  const auto setting = [&](std::string_view name) { return call.integer(absl::StrCat(name, axis == 0 ? "_h" : "_w")); };
  const auto steps = [&](int64_t along) { return IotaAlong(call, shifts.size(along), along, shifts.rank()); };
  const Tensor regular =
      (steps(1 + axis) * setting("dilation")) + (steps(3 + axis) * setting("stride")) - setting("pad");
  return ((((Cast(regular, shifts.dtype()) + shifts) * 2) + 1) / call.tensor("input").size(2 + axis)) - 1;
}

// Samples every tap, and mixes them with a 1x1 convolution: older versions of ONNX Runtime have no DeformConv.
Value DeformableConvolution(Call& call) {
  const Tensor input = Widened(call.tensor("input"));
  const Tensor weight = Widened(call.tensor("weight"));
  const Tensor offset = Widened(call.tensor("offset"));
  const Dim images = input.size(0) * call.integer("offset_groups");
  const Dim channels = FloorDiv(input.size(1), call.integer("offset_groups"));
  const Dim taps = weight.size(2) * weight.size(3);
  const Dim area = offset.size(2) * offset.size(3);

  const Tensor shifts = Reshape(offset, {images, weight.size(2), weight.size(3), 2, offset.size(2), offset.size(3)});
  const Tensor grid =
      Stack({TapPositions(call, Select(shifts, 3, 1), 1), TapPositions(call, Select(shifts, 3, 0), 0)}, -1);
  Tensor samples = Emit("GridSample", {Reshape(input, {images, channels, input.size(2), input.size(3)}),
                                       Reshape(grid, {images, taps, area, 2})});
  const Tensor mask = call.tensor("mask");
  if (call.flag("use_mask")) samples = samples * Reshape(Widened(mask), {images, 1, taps, area});

  const Tensor result =
      Convolve(Reshape(samples, {input.size(0), input.size(1) * taps, offset.size(2), offset.size(3)}),
               Reshape(weight, {weight.size(0), weight.size(1) * taps, 1, 1}), Widened(call.tensor("bias")),
               {.groups = call.integer("groups")});
  return Cast(result, call.tensor("input").dtype());
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("torchvision::nms", NonMaximumSuppression);
  registry.Add("torchvision::roi_align", AlignRegions);
  registry.Add("torchvision::roi_pool", PoolRegions);
  registry.Add("torchvision::ps_roi_align", AlignByPosition);
  registry.Add("torchvision::ps_roi_pool", PoolByPosition);
  registry.Add("torchvision::deform_conv2d", DeformableConvolution);
  registry.Decline({"torchvision::box_iou_rotated"}, "ONNX has no operator that intersects polygons",
                   "compare rotated boxes outside the model");
}

}  // namespace tsonnx::symbolics::torchvision
