// Shape<start=1>(x), at opset 13  =>  Shape(x)[1:]
//
// Modes, inputs and attributes that an operator gained late, in terms of what it had before.

#include <algorithm>

#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

constexpr int kAxisWiseSoftmaxOpset = 13;
constexpr int kSplitInputOpset = 13;
constexpr int kAllowZeroOpset = 14;
constexpr int kShapeRangeOpset = 15;
constexpr int kAxesOpset = 18;  // of Pad and Resize; also Split's num_outputs
constexpr int kWrapOpset = 19;

// At first these took the axes from `axis` on as one, which is the same for the last axis alone.
Replacement Softmax(const Site& site) {
  const int64_t given = site.node.Int("axis", -1);
  if (site.opset >= kAxisWiseSoftmaxOpset || given == -1) return std::nullopt;
  const int64_t rank = std::ssize(site.RankedShape(0, kAxisWiseSoftmaxOpset));
  const int64_t axis = ir::NormalizeAxis(given, rank);
  if (axis == rank - 1) return std::nullopt;
  Ints order = AxisRange(0, rank);
  std::swap(order[axis], order.back());
  const Expr swapped = Op("Transpose", {site.input(0)}, {{"perm", order}});
  return With(Op("Transpose", {Op(site.node.op, {swapped})}, {{"perm", order}}));
}

Replacement Shape(const Site& site) {
  const bool has_ranges = site.opset >= kShapeRangeOpset && !site.TargetHas(Fault::kToolsMisreadNewForms);
  if (has_ranges || site.node.attributes.empty()) return std::nullopt;
  const Expr shape = Op("Shape", {site.input(0)});
  const Expr start = shape.IntList({site.node.Int("start", 0)});
  return With(Op("Slice", {shape, start, shape.IntList({site.node.Int("end", INT64_MAX)})}));
}

// Whether size `b` is 0 whenever size `a` is.
bool ZeroImplies(const Dim& a, const Dim& b) { return Provably(LessOrEqual(b, a)) || (a != 0 && Mod(b, a) == 0); }

// The axes on which a size of 0 would be taken for the input's size, and that would differ.
Ints MisreadAxes(const Dims& target, const std::optional<Dims>& source) {
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
    if (Provably(NotEqual(target[axis], 0))) continue;
    const bool harmless = source && axis < std::ssize(*source) && ZeroImplies(target[axis], (*source)[axis]);
    if (!harmless) axes.push_back(axis);
  }
  return axes;
}

// Without allowzero, a 0 in the shape stands for the input's size on the same axis.
Replacement Reshape(const Site& site) {
  if (site.opset >= kAllowZeroOpset || site.node.Int("allowzero", 0) == 0) return std::nullopt;
  const Expr x = site.input(0);
  const Expr shape = site.input(1);
  if (const std::optional<Dims>& target = shape.value->contents) {
    // A -1 may not stand beside a 0.
    if (std::ranges::count(*target, Dim(-1)) > 0) return With(Op("Reshape", {x, shape}));
    const Ints misread = MisreadAxes(*target, x.shape());
    if (misread.empty()) return With(Op("Reshape", {x, shape}));
    Dims inferred = *target;
    inferred[misread.front()] = -1;
    const std::optional<Ints> sizes = ir::Known(inferred);
    if (sizes && std::ranges::count(*sizes, 0) == 0) return With(Op("Reshape", {x, x.IntList(*sizes)}));
  }
  // Give the input a size of 0 wherever the shape has one. It has no elements then, and otherwise nothing changes.
  const Expr zeros_and_ones = Cast(Cast(shape, DType::kBool), DType::kInt64);
  return With(Op("Reshape", {Op("Expand", {Op("Reshape", {x, x.IntList({-1})}), zeros_and_ones}), shape}));
}

Replacement Split(const Site& site) {
  const Expr x = site.input(0);
  const int64_t axis = site.node.Int("axis", 0);
  const int64_t count = std::ssize(site.node.outputs);
  if (!site.has(1) && (site.opset < kAxesOpset || site.Lacks("Split"))) {
    const auto pieces = static_cast<double>(count);
    std::vector<Expr> sizes(count, (Size(x, axis) + (pieces - 1)) / pieces);
    sizes.back() = Size(x, axis) - sizes.front() * (pieces - 1);
    return site.builder.EmitMany("Split", {x.value, Concat(sizes, 0).value}, {{"axis", axis}}, count);
  }
  if (!site.Lacks("Split") && (site.opset >= kSplitInputOpset || site.input(1).value->constant)) return std::nullopt;
  ir::ValueList pieces;
  // Split fails unless the lengths add up, and traces rely on that. Here the index is then out of range.
  Expr start = Op("Gather", {x.IntList({0}), Op("Abs", {Size(x, axis) - Op("ReduceSum", {site.input(1)})})});
  for (int64_t i = 0; i < count; ++i) {
    const Expr end = start + Op("Gather", {site.input(1), x.IntList({i})});
    pieces.push_back(Slice(x, axis, std::exchange(start, end), end).value);
  }
  return pieces;
}

// Where each axis is found in a list for `axes` alone, or `fallback` if it is not.
Ints PositionsIn(const Ints& axes, int64_t rank, int64_t offset, int64_t fallback) {
  Ints positions(rank, fallback);
  for (int64_t i = 0; i < std::ssize(axes); ++i) positions[ir::NormalizeAxis(axes[i], rank)] = i + offset;
  return positions;
}

Expr Pick(const std::vector<Expr>& lists, const Ints& positions) {
  return Op("Gather", {Concat(lists, 0), lists.front().IntList(positions)});
}

// A negative amount crops first, and the rest is what wraps. No size is needed where the amounts are constant.
Expr WrapAxis(Expr x, int64_t axis, Expr before, Expr after) {
  const Expr zero = x.IntList({0});
  const Expr open_end = x.IntList({INT64_MAX});
  const auto may_be = [](Expr amount, ir::Truth (*compare)(const Dim&, const Dim&)) {
    return !amount.value->contents || Possibly(compare(amount.value->contents->front(), 0));
  };
  if (may_be(before, ir::Less) || may_be(after, ir::Less)) {
    x = Slice(x, axis, Op("Max", {zero - before, zero}), Where(after < 0, after, open_end));
  }
  std::vector<Expr> pieces;
  if (may_be(before, ir::Greater))
    pieces.push_back(Slice(x, axis, Where(before > 0, zero - before, open_end), open_end));
  pieces.push_back(x);
  if (may_be(after, ir::Greater)) pieces.push_back(Slice(x, axis, zero, Op("Max", {after, zero})));
  return Concat(pieces, axis);
}

Replacement Pad(const Site& site) {
  const bool unwraps = (site.opset < kWrapOpset || site.TargetHas(Fault::kNoWrapping)) &&
                       site.node.Get<std::string>("mode", "") == "wrap";
  if (!unwraps && (site.opset >= kAxesOpset || !site.has(3))) return std::nullopt;
  const int since = unwraps ? kWrapOpset : kAxesOpset;
  const int64_t rank = std::ssize(site.RankedShape(0, since));
  const Ints axes = site.has(3) ? site.ConstantInts(3, since) : AxisRange(0, rank);
  const int64_t count = std::ssize(axes);
  Expr x = site.input(0);
  const Expr pads = site.input(1);
  if (unwraps) {
    for (int64_t i = 0; i < count; ++i) x = WrapAxis(x, axes[i], Pick({pads}, {i}), Pick({pads}, {i + count}));
    return With(x);
  }
  Ints positions = PositionsIn(axes, rank, 0, 2 * count);
  std::ranges::copy(PositionsIn(axes, rank, count, 2 * count), std::back_inserter(positions));
  return With(Op("Pad", {x, Pick({pads, x.IntList({0})}, positions), site.input(2)}, site.node.attributes));
}

Replacement Resize(const Site& site) {
  const auto* axes = site.node.Find<Ints>("axes");
  if (site.opset >= kAxesOpset || axes == nullptr || site.has(1)) return std::nullopt;
  const Expr x = site.input(0);
  const int64_t rank = std::ssize(site.RankedShape(0, kAxesOpset));
  const size_t amounts = site.has(3) ? 3 : 2;
  const Expr unchanged = site.has(3) ? Op("Shape", {x}) : Op("Expand", {site.input(2).Like(1), x.IntList({rank})});
  Ints positions = AxisRange(0, rank);
  for (int64_t i = 0; i < std::ssize(*axes); ++i) positions[ir::NormalizeAxis((*axes)[i], rank)] = rank + i;

  std::vector<Expr> inputs = site.inputs();
  inputs[amounts] = Pick({unchanged, site.input(amounts)}, positions);
  ir::Node plain = site.node;
  plain.Erase("axes");
  return With(Op("Resize", inputs, plain.attributes));
}

// At first the exponent had the base's dtype.
Replacement Pow(const Site& site) {
  constexpr int kMixedPowOpset = 12;
  const Expr base = site.input(0);
  if (site.opset >= kMixedPowOpset || base.dtype() == site.input(1).dtype()) return std::nullopt;
  if (!ir::IsFloating(base.dtype())) return std::nullopt;
  return With(Op("Pow", {base, Cast(site.input(1), base.dtype())}));
}

}  // namespace

Replacement EmulateLateFeature(const Site& site) {
  static const RulesByOperator kRules = {
      {"Softmax", Softmax},
      {"LogSoftmax", Softmax},
      {"Hardmax", Softmax},
      {"Shape", Shape},
      {"Reshape", Reshape},
      {"Split", Split},
      {"Pad", Pad},
      {"Resize", Resize},
      {"Pow", Pow},
      {"ScatterElements", ScatterBySorting},
      {"ScatterND", ScatterBySorting},
      {"GridSample", GridSampleAsGathers},
      {"RoiAlign", RoiAlignAsLoop},
  };
  return ApplyByOperator(kRules, site);
}

}  // namespace tsonnx::passes
