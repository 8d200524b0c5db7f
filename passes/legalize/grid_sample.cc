// GridSample(x, grid), at opset 11  =>  the sum over its taps of GatherElements(x, index) * weight

#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

// One pixel that is read along an axis. Each is [batch, 1, points].
struct Tap {
  Expr index;
  std::optional<Expr> weight;
  Expr is_inside;
};

class Axis {
 public:
  Axis(const ir::Node& node, Expr size)
      : padding_(node.Get<std::string>("padding_mode", "zeros")),
        is_aligned_(node.Int("align_corners", 0) != 0),
        size_(size) {}

  std::vector<Tap> Taps(std::string_view mode, Expr coordinate) const {
    const Expr pixel = is_aligned_ ? (coordinate + 1) / 2 * (size_ - 1) : ((coordinate + 1) * size_ - 1) / 2;
    if (mode == "nearest") return {At(Op("Round", {Padded(pixel)}), std::nullopt)};
    const Expr position = mode == "cubic" ? pixel : Padded(pixel);
    const Expr before = Op("Floor", {position});
    const Expr t = position - before;
    if (mode != "cubic") return {At(before, 1 - t), At(before + 1, t)};
    static constexpr double kSharpness = -0.75;
    const auto near = [](Expr d) { return ((kSharpness + 2) * d - (kSharpness + 3)) * d * d + 1; };
    const auto far = [](Expr d) { return (((d - 5) * d + 8) * d - 4) * kSharpness; };
    return {At(Padded(before - 1), far(t + 1)), At(Padded(before), near(t)), At(Padded(before + 1), near(1 - t)),
            At(Padded(before + 2), far(2 - t))};
  }

 private:
  // A NaN becomes 0, so that it is an index too.
  Expr Clipped(Expr pixel) const { return Where(pixel > 0, Op("Min", {pixel, size_ - 1}), pixel.Like(0)); }

  Expr Padded(Expr pixel) const {
    if (padding_ != "reflection") return padding_ == "border" ? Clipped(pixel) : pixel;
    const double edge = is_aligned_ ? 0 : -0.5;
    const Expr period = Op("Max", {2 * (is_aligned_ ? size_ - 1 : size_), size_.Like(1)});
    const Expr distance = Op("Abs", {pixel - edge});
    const Expr phase = distance - Op("Floor", {distance / period}) * period;
    return Clipped(Op("Min", {phase, period - phase}) + edge);
  }

  Tap At(Expr pixel, std::optional<Expr> weight) const {
    const Expr clipped = Clipped(pixel);
    return {Cast(clipped, DType::kInt64), weight, Eq(clipped, pixel)};
  }

  std::string padding_;
  bool is_aligned_;
  Expr size_;
};

Tap Nested(const Tap& outer, const Tap& inner, Expr inner_size) {
  return {outer.index * inner_size + inner.index,
          inner.weight ? std::optional(*outer.weight * *inner.weight) : std::nullopt,
          outer.is_inside & inner.is_inside};
}

// ONNX rounds to a pixel and then reflects, and PyTorch reflects first. Reflecting at a pixel's edge swaps odd and
// even.
bool BreaksTiesOtherwise(const ir::Node& node) {
  return node.Get<std::string>("mode", "") == "nearest" && node.Get<std::string>("padding_mode", "") == "reflection" &&
         node.Int("align_corners", 0) == 0;
}

}  // namespace

Replacement GridSampleAsGathers(const Site& site) {
  constexpr int kVolumeOpset = 20;
  const bool lacks_volumes = site.opset < kVolumeOpset || site.TargetHas(Fault::kNoVolumeSampling);
  const bool is_lacking = site.Lacks("GridSample") || (lacks_volumes && site.node.input(0)->type.declared_rank() != 4);
  if (!is_lacking && !BreaksTiesOtherwise(site.node)) return std::nullopt;
  const int64_t rank = std::ssize(site.RankedShape(0, kVolumeOpset));
  const Expr x = Widened(site.input(0));
  const Expr grid = Widened(site.input(1));
  const auto flattened = [&](Expr images) {
    return Reshape(
        images,
        Concat({Size(images, 0), Size(images, 1), Op("ReduceProd", {Op("Shape", {images}, {{"start", 2}})})}, 0));
  };

  std::vector<Tap> taps;
  for (int64_t axis = 2; axis < rank; ++axis) {
    const Expr plane = Op("Gather", {grid, {x.builder, site.builder.Int(rank - 1 - axis)}}, {{"axis", rank - 1}});
    const std::vector<Tap> own =
        Axis(site.node, Cast(Size(x, axis), x.dtype()))
            .Taps(site.node.Get<std::string>("mode", "linear"), flattened(Op("Unsqueeze", {plane, x.IntList({1})})));
    std::vector<Tap> all = taps.empty() ? own : std::vector<Tap>();
    for (const Tap& outer : taps) {
      for (const Tap& inner : own) all.push_back(Nested(outer, inner, Size(x, axis)));
    }
    taps = std::move(all);
  }

  const Expr pixels = flattened(x);
  const Expr channels = Concat({Size(x, 1), x.IntList({1})}, 0);
  std::optional<Expr> total;
  for (const auto& [index, weight, is_inside] : taps) {
    Expr term = Op("GatherElements", {pixels, Op("Expand", {index, channels})}, {{"axis", 2}});
    if (weight) term = term * *weight;
    term = Where(is_inside, term, x.Like(0));
    total = total ? *total + term : term;
  }
  const Expr shape = Concat({Size(x, 0), Size(x, 1), Op("Shape", {grid}, {{"start", 1}, {"end", rank - 1}})}, 0);
  return With(Cast(Reshape(total.value(), shape), site.input(0).dtype()));
}

}  // namespace tsonnx::passes
