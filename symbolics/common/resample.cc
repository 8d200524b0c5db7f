#include "symbolics/common/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics {
namespace {

constexpr int64_t kFirstSpatialAxis = 2;
constexpr double kCubicSharpness = -0.75;
constexpr double kAntialiasedCubicSharpness = -0.5;
constexpr double kLanczosRadius = 3;

bool IsNearest(Filter filter) { return filter == Filter::kNearest || filter == Filter::kNearestExact; }

// floor(size * scale), if the scale is a number of eighths: float32 and float64 then both multiply exactly.
std::optional<Dim> ExactlyScaled(const Dim& size, double scale) {
  constexpr int64_t kParts = 8;
  const double parts = scale * kParts;
  if (parts != std::floor(parts)) return std::nullopt;
  return FloorDiv(size * static_cast<int64_t>(parts), kParts);
}

// The scale that says all about a stretch: both the size of the result and where its pixels come from.
std::optional<double> ExactScale(const Stretch& stretch) {
  constexpr int kLargestTried = 32;
  if (stretch.scale) {
    const std::optional<double> scale = stretch.scale->known();
    return scale && ExactlyScaled(stretch.from, *scale) == stretch.to ? scale : std::nullopt;
  }
  for (int factor = 1; factor <= kLargestTried; ++factor) {
    if (stretch.from * factor == stretch.to) return factor;
  }
  return std::nullopt;
}

// Whether Resize, given this scale, agrees with PyTorch.
bool ResizeAgrees(const Resampling& resampling, double scale) {
  const bool whole = scale == std::floor(scale);
  // PyTorch multiplies by the rounded reciprocal, which for some factors (41 is the first) falls short of an integer.
  if (IsNearest(resampling.filter)) return whole && scale * static_cast<float>(1 / scale) >= 1 - 0x1p-25;
  if (resampling.align_corners) return whole;
  return scale <= 1 || scale >= 1.5;  // in between, a size may stay the same, which both treat in their own way
}

bool MapsBySizes(const Resampling& resampling, const Stretch& stretch) {
  if (resampling.align_corners || !stretch.scale) return true;
  const auto from = stretch.from.known();
  const auto to = stretch.to.known();
  return from && to && stretch.scale->Is(static_cast<double>(*to) / static_cast<double>(*from));
}

ir::Attributes ResizeAttributes(const Resampling& resampling) {
  if (IsNearest(resampling.filter)) {
    return {{"coordinate_transformation_mode", "asymmetric"}, {"mode", "nearest"}, {"nearest_mode", "floor"}};
  }
  return {{"coordinate_transformation_mode", resampling.align_corners ? "align_corners" : "half_pixel"},
          {"mode", resampling.filter == Filter::kLinear ? "linear" : "cubic"}};
}

std::optional<Tensor> TryResize(const Tensor& x, const Resampling& resampling) {
  if (resampling.antialias || !(HasImageKernels(x.dtype()) || x.dtype() == kUInt8)) return std::nullopt;
  std::vector<double> scales(kFirstSpatialAxis, 1);
  Dims sizes;
  bool by_sizes = !IsNearest(resampling.filter);
  for (const Stretch& stretch : resampling.axes) {
    if (const auto scale = ExactScale(stretch); scale && ResizeAgrees(resampling, *scale)) scales.push_back(*scale);
    by_sizes = by_sizes && MapsBySizes(resampling, stretch);
    sizes.push_back(stretch.to);
  }
  const Dims shape = WithLastSizes(x, std::ssize(sizes), sizes);
  Context& context = x.context();
  std::vector<Input> inputs = {x, std::nullopt};
  if (std::ssize(scales) == x.rank()) {
    inputs.emplace_back(RealsTensor(context, scales, kFloat32));
  } else if (by_sizes) {
    inputs.insert(inputs.end(), {std::nullopt, IntsTensor(context, shape)});
  } else {
    return std::nullopt;
  }
  return AssumeShape(Emit("Resize", inputs, ResizeAttributes(resampling)), shape);
}

Tensor Real(Context& context, const Dim& value, DType dtype) { return Scalar(value).ToTensor(context, dtype); }

Tensor SizesAre(Context& context, const Stretch& stretch, int64_t factor) {
  return Eq(IntTensor(context, stretch.to), stretch.from * factor);
}

// How far apart, in the input, neighbours of the result are.
Tensor StepOf(Context& context, const Stretch& stretch, bool align_corners, DType dtype) {
  if (align_corners) {
    const Dim gaps = stretch.to - 1;
    return Real(context, (stretch.from - 1) * Min(gaps, 1), dtype) / Max(gaps, 1);
  }
  if (stretch.scale) return Cast(1 / stretch.scale->ToTensor(context, kFloat64), dtype);
  return Real(context, stretch.from, dtype) / stretch.to;
}

Tensor Places(Context& context, const Stretch& stretch, DType dtype) { return Cast(Iota(context, stretch.to), dtype); }

// The float32 coordinates that PyTorch truncates to find the nearest pixels.
Tensor NearestSources(Context& context, const Resampling& resampling, const Stretch& stretch, DType dtype) {
  const bool exact = resampling.filter == Filter::kNearestExact;
  const Tensor step = StepOf(context, stretch, false, dtype);
  const auto places = [&](DType in) {
    return exact ? Places(context, stretch, in) + 0.5 : Places(context, stretch, in);
  };
  // `nearest-exact` subtracts a half in one fused operation, then adds it again; the rounding between them shows.
  Tensor general =
      Cast(exact ? Cast((places(kFloat64) * Cast(step, kFloat64)) - 0.5, dtype) + 0.5 : places(dtype) * step, kFloat32);
  if (resampling.axes.size() != 2 || (dtype == kFloat32 && !exact && !stretch.scale)) return general;

  // Small images have a kernel of their own. It computes in float32, and for plain `nearest` it disregards the scale
  // of an axis that keeps or doubles its size.
  constexpr int64_t kSmallImage = 128;
  Tensor small_step = Cast(step, kFloat32);
  if (!exact && stretch.scale) {
    small_step = Where(SizesAre(context, stretch, 1), 1, Where(SizesAre(context, stretch, 2), 0.5, small_step));
  }
  const Tensor is_small = IntTensor(context, resampling.axes[0].to + resampling.axes[1].to) <= kSmallImage;
  return Where(is_small, places(kFloat32) * small_step, general);
}

Tensor NearestIndices(const Tensor& x, const Resampling& resampling, const Stretch& stretch) {
  const Tensor sources = NearestSources(x.context(), resampling, stretch, x.dtype() == kFloat64 ? kFloat64 : kFloat32);
  return Minimum(Cast(sources, kInt64), stretch.from - 1);
}

Tensor GatherNearest(const Tensor& x, int64_t axis, const Resampling& resampling, const Stretch& stretch) {
  return Gather(x, axis, NearestIndices(x, resampling, stretch));
}

int Radius(Filter filter) {
  if (filter == Filter::kLanczos) return static_cast<int>(kLanczosRadius);
  return filter == Filter::kCubic ? 2 : 1;
}

// The weight of a pixel at this distance.
Tensor Response(const Resampling& resampling, const Tensor& distance) {
  if (resampling.filter == Filter::kLinear) return Relu(1 - distance);
  if (resampling.filter == Filter::kLanczos) {
    const Tensor angle = distance * std::numbers::pi;
    const Tensor lobes = Sin(angle) * Sin(angle / kLanczosRadius) * kLanczosRadius / (angle * angle);
    return Where(Eq(distance, 0), 1, Where(distance < kLanczosRadius, lobes, 0));
  }
  const double a = resampling.antialias ? kAntialiasedCubicSharpness : kCubicSharpness;
  const Tensor inner = ((distance * (a + 2) - (a + 3)) * distance * distance) + 1;
  const Tensor outer = (((distance - 5) * distance + 8) * distance - 4) * a;
  return Where(distance < 1, inner, Where(distance < 2, outer, 0));
}

// For each pixel of the result, those of the input that make it up. Both are real and [to, taps].
struct Taps {
  Tensor positions;  // whole numbers, possibly outside the input
  Tensor weights;
};

// The pixels around the source point; beyond the border, its last pixel repeats.
Taps InterpolatingTaps(const Resampling& resampling, const Stretch& stretch, const Tensor& step) {
  const Tensor places = Unsqueeze(Places(step.context(), stretch, step.dtype()), 1);
  const Tensor sources = resampling.align_corners ? places * step : ((places + 0.5) * step) - 0.5;
  const int radius = Radius(resampling.filter);
  const Tensor positions = Floor(sources) + (Cast(Iota(step.context(), 2 * radius), step.dtype()) - (radius - 1));
  return {positions, Response(resampling, Abs(positions - sources))};
}

// The filter widens as the image shrinks, and is renormalised where the border cuts it.
Taps AntialiasingTaps(const Resampling& resampling, const Stretch& stretch, const Tensor& step) {
  const Tensor centers = (Unsqueeze(Places(step.context(), stretch, step.dtype()), 1) + 0.5) * step;
  const Tensor widening = Maximum(step, 1);
  const Tensor support = widening * Radius(resampling.filter);
  const Dim taps = (2 * Scalar::Of(Cast(Ceil(support), kInt64)).ToDim()) + 1;
  const Tensor positions = Relu(Floor(centers - support + 0.5)) + Cast(Iota(step.context(), taps), step.dtype());
  const Tensor response = Response(resampling, Abs(positions - centers + 0.5) / widening);
  const Tensor weights = Where(positions < stretch.from, response, 0);
  const Tensor total = Sum(weights, {1}, true);
  return {positions, weights / Where(Eq(total, 0), 1, total)};
}

// With positions that are indices, and weights of the dtype of `x`, or float64 for bytes.
Taps TapsFor(const Tensor& x, const Resampling& resampling, const Stretch& stretch) {
  const bool of_bytes = x.dtype() == kUInt8;
  Tensor step = StepOf(x.context(), stretch, resampling.align_corners, of_bytes ? kFloat64 : x.dtype());
  // All but plain cubic interpolation of floats leave alone an axis that keeps its size, whatever the scale.
  if (stretch.scale && (of_bytes || resampling.antialias || resampling.filter == Filter::kLinear)) {
    step = Where(SizesAre(x.context(), stretch, 1), 1, step);
  }
  const Taps taps = (resampling.antialias ? AntialiasingTaps : InterpolatingTaps)(resampling, stretch, step);
  return {Minimum(Cast(Relu(taps.positions), kInt64), stretch.from - 1), taps.weights};
}

Tensor AlongTaps(const Tensor& weights, int64_t axis, int64_t rank) {
  return Unsqueeze(weights, AxisRange(2, rank - axis + 1));
}

Tensor Weighted(const Tensor& x, int64_t axis, const Taps& taps) {
  return Sum(Gather(x, axis, taps.positions) * AlongTaps(taps.weights, axis, x.rank()), {axis + 1});
}

Tensor GatherWeighted(const Tensor& x, int64_t axis, const Resampling& resampling, const Stretch& stretch) {
  return Weighted(x, axis, TapsFor(x, resampling, stretch));
}

// PyTorch resizes bytes an axis at a time, with weights of 16 bits, and rounds after each.
Tensor GatherBytes(const Tensor& bytes, int64_t axis, const Resampling& resampling, const Stretch& stretch) {
  constexpr int64_t kMostBits = 22;
  Context& context = bytes.context();
  const Tensor x = Cast(bytes, kFloat64);
  const auto [positions, given] = TapsFor(bytes, resampling, stretch);
  const Tensor first = Narrow(positions, 1, 0, 1);
  const Tensor merged = ScatterElements(FullLike(given, 0), 1, positions - first, given, "add");  // at the borders
  const Tensor powers = Pow(2, Cast(Iota(context, kMostBits) + 1, kFloat64));
  const Tensor fits = Reduce("ReduceMax", merged, {0, 1}) * powers + 0.5 < 1 << 15;
  const Tensor unit = Pow(2, Sum(Cast(fits, kFloat64), {0}));
  const Tensor weights = Emit("Sign", {merged}) * Floor(Abs(merged) * unit + 0.5);
  const Tensor sum = Weighted(x, axis, {Minimum(first + Iota(context, given.size(1)), stretch.from - 1), weights});
  return Cast(Minimum(Maximum(Floor(sum / unit + 0.5), 0), 255), kUInt8);
}

bool KeepsAxis(const Stretch& stretch) {
  return stretch.from == stretch.to && (!stretch.scale || stretch.scale->Is(1));
}

}  // namespace

Dim ScaledSize(Context& context, const Dim& size, const Scalar& scale) {
  if (const auto factor = scale.known()) {
    if (const auto known = size.known()) return static_cast<int64_t>(static_cast<double>(*known) * *factor);
    if (const auto exact = ExactlyScaled(size, *factor)) return *exact;
  }
  return Scalar::Of(Cast(Real(context, size, kFloat64) * scale, kInt64)).ToDim();
}

Tensor Resample(const Tensor& x, const Resampling& resampling) {
  for (const Stretch& stretch : resampling.axes) {
    RaiseUnless(Possibly(Greater(Min(stretch.from, stretch.to), 0)), "input and output sizes should be greater than 0");
  }
  const bool nearest = IsNearest(resampling.filter);
  const bool of_bytes = !nearest && x.dtype() == kUInt8;
  RaiseUnless(nearest || IsFloating(x.dtype()) || (of_bytes && x.rank() == 4), "it cannot interpolate ", x.dtype());
  if (const auto resized = of_bytes ? std::nullopt : TryResize(x, resampling)) return *resized;
  Tensor result = nearest || of_bytes ? x : Widened(x);
  for (int64_t axis = x.rank() - 1; axis >= kFirstSpatialAxis; --axis) {
    const Stretch& stretch = resampling.axes[axis - kFirstSpatialAxis];
    if (KeepsAxis(stretch)) continue;
    result = (nearest ? GatherNearest : of_bytes ? GatherBytes : GatherWeighted)(result, axis, resampling, stretch);
  }
  return Cast(result, x.dtype());
}

Tensor ResampleBack(const Tensor& gradient, const Resampling& resampling) {
  Tensor result = Widened(gradient);
  for (int64_t axis = kFirstSpatialAxis; axis < gradient.rank(); ++axis) {
    const Stretch& stretch = resampling.axes[axis - kFirstSpatialAxis];
    if (KeepsAxis(stretch)) continue;
    const Tensor zeros = Full(result.context(), WithSize(result.shape(), axis, stretch.from), 0, result.dtype());
    if (IsNearest(resampling.filter)) {
      result = ScatterAlong(zeros, axis, NearestIndices(result, resampling, stretch), result, "add");
      continue;
    }
    const Taps taps = TapsFor(result, resampling, stretch);
    const Tensor shares = Unsqueeze(result, axis + 1) * AlongTaps(taps.weights, axis, result.rank());
    result = ScatterAlong(zeros, axis, Flatten(taps.positions), MergeAxes(shares, axis, axis + 2), "add");
  }
  return Cast(result, gradient.dtype());
}

}  // namespace tsonnx::symbolics
