// Distinct values and histograms.

#include <algorithm>
#include <optional>
#include <vector>

#include "symbolics/common/lanes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::counting {
namespace {

struct Groups {
  Tensor values;   // one of each group
  Tensor inverse;  // the group of each element
  Tensor counts;
};

// Groups equal neighbours along an axis. A NaN equals nothing.
Groups Runs(const Tensor& x, int64_t axis) {
  Context& context = x.context();
  const Dim length = x.size(axis);
  Ints others = AxisRange(0, x.rank());
  others.erase(others.begin() + axis);
  const Tensor changes = Any(Ne(Slice(x, axis, 1), Slice(x, axis, 0, -1)), others);
  const Tensor begins = AssumeShape(Slice(PadAxis(Cast(changes, kInt64), 0, 1, 0, 1), 0, 0, length), {length});
  const Tensor starts = Flatten(Emit("NonZero", {begins}));
  const Tensor ends = Slice(Concat({starts, IntsTensor(context, {length})}, 0), 0, 1);
  return {.values = Gather(x, axis, starts), .inverse = CumSum(begins, 0) - 1, .counts = ends - starts};
}

Groups Distinct(const Tensor& x, int64_t axis) {
  if (IsFloating(x.dtype()) && x.rank() == 1) {  // Unique leaves NaN open, and PyTorch keeps each one
    const auto [sorted, order] = Sorted(x, 0);
    Groups groups = Runs(sorted, 0);
    groups.inverse = ScatterElements(order, 0, order, groups.inverse);
    return groups;
  }
  const Tensors found = EmitMany(4, "Unique", {x}, {{"axis", axis}});
  return {.values = found[0], .inverse = found[2], .counts = found[3]};
}

// For groups of single elements. What was not asked for is empty.
Tuple Requested(Call& call, const Groups& groups) {
  const Tensor nothing = IntsTensor(call, Ints{});
  Tuple result{{groups.values, nothing}};
  if (call.flag("return_inverse")) result.items[1] = Reshape(groups.inverse, call.tensor("self").shape());
  if (call.has("return_counts")) result.items.emplace_back(call.flag("return_counts") ? groups.counts : nothing);
  return result;
}

// On the CPU, PyTorch sorts whether it is asked to or not.
Value Unique(Call& call) {
  call.ignore({"sorted"});
  return Requested(call, Distinct(Flatten(call.tensor("self")), 0));
}

// The operators for one axis give all their results, whichever were asked for.
Symbolic AlongAxis(Groups (*group)(const Tensor& x, int64_t axis)) {
  return [group](Call& call) {
    call.ignore({"sorted", "return_inverse", "return_counts"});
    const Tensor self = call.tensor("self");
    const auto [values, inverse, counts] = group(self, call.axis("dim", self));
    return Tuple{{values, inverse, counts}};
  };
}

Value UniqueConsecutive(Call& call) {
  if (call.has("dim") && call.tensor("self").rank() != 1) return AlongAxis(Runs)(call);
  return Requested(call, Runs(Lanes(call).tensor(), 0));
}

// The sum of the weights that fall in each bin. Both are 1-d, and every bin is in range.
Tensor Tally(const Tensor& bins, const Tensor& weights, const Dim& count) {
  return ScatterElements(Full(bins.context(), {count}, 0, weights.dtype()), 0, bins, weights, "add");
}

// Whether the integers are positions along an axis of at most this size, as a router's choices of experts are.
bool ArePositionsBelow(const ir::Value* value, const Dim& limit, int depth = 8) {
  const ir::Node* node = value->producer;
  if (node == nullptr || depth == 0) return false;
  const auto is = [&](std::initializer_list<std::string_view> ops) { return std::ranges::count(ops, node->op) > 0; };
  const auto input_is_below = [&](size_t input) { return ArePositionsBelow(node->input(input), limit, depth - 1); };
  if (is({"Flatten", "Gather", "GatherElements", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}))
    return input_is_below(0);
  if (node->op == "Where") return input_is_below(1) && input_is_below(2);
  const bool ranks = node->op == "TopK" && value == node->outputs.back();
  if ((!ranks && !is({"ArgMax", "ArgMin"})) || !node->input(0)->type.shape) return false;
  const Dims& shape = *node->input(0)->type.shape;
  return Provably(LessOrEqual(shape[ir::NormalizeAxis(node->Int("axis", ranks ? -1 : 0), std::ssize(shape))], limit));
}

Dim CountOfBins(const Tensor& bins, const Dim& least) {
  if (ArePositionsBelow(bins.value(), least)) return least;
  const Dim largest = Scalar::Of(Extremum(Extreme::kMax, PadAxis(bins, 0, 0, 1, -1), {0})).ToDim();
  return Max(Max(largest + 1, least), 0);
}

Value BinCount(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() == 1 && IsInteger(self.dtype()), "bincount only supports 1-d non-negative integral inputs");
  const Tensor bins = Cast(self, kInt64);
  const Dim count = CountOfBins(bins, call.dim("minlength"));
  const std::optional<Tensor> weights = call.optional_tensor("weights");
  if (!weights) return Tally(bins, FullLike(bins, 1), count);
  return Tally(bins, weights->dtype() == kFloat32 ? *weights : Cast(*weights, kFloat64), count);
}

struct Range {
  Tensor low;
  Tensor high;

  // A single point is widened by the margin on either side.
  Range Opened(double margin) const {
    const Tensor extra = Cast(Eq(low, high), low.dtype()) * margin;
    return {.low = low - extra, .high = high + extra};
  }
};

// Of a 1-d tensor; [0, 1] if it is empty.
Range RangeOf(const Tensor& x) {
  const Tensor empty = Eq(IntTensor(x.context(), x.size(0)), 0);
  return {.low = Where(empty, 0, Reduce("ReduceMin", x, {0})), .high = Where(empty, 1, Reduce("ReduceMax", x, {0}))};
}

Value HistC(Call& call) {
  const Tensor x = Flatten(call.tensor("self"));
  RaiseUnless(IsFloating(x.dtype()), "histc is not implemented for ", x.dtype());
  const Dim count = call.dim("bins");
  const Range given{.low = ScalarLike(x, call.scalar("min")), .high = ScalarLike(x, call.scalar("max"))};
  const Range found = RangeOf(x).Opened(1);
  const Tensor automatic = Eq(given.low, given.high);
  const Tensor low = Where(automatic, found.low, given.low);
  const Tensor high = Where(automatic, found.high, given.high);
  const Tensor inside = (x >= low) & (x <= high);
  const Tensor bins = Cast(Where(inside, (x - low) * count / (high - low), 0), kInt64);
  return Tally(Minimum(bins, count - 1), Cast(inside, x.dtype()), count);
}

// As torch.linspace: each half is measured from its own end.
Tensor EvenEdges(const Range& range, const Dim& count) {
  const Tensor index = Iota(range.low.context(), count + 1);
  const Tensor steps = Cast(index, range.low.dtype());
  const Tensor width = (range.high - range.low) / count;
  return Where(index < FloorDiv(count + 1, 2), range.low + width * steps, range.high - width * (count - steps));
}

// For each coordinate, the edges that were given or those of even bins.
Tensors ReadEdges(Call& call, const Tensors& coordinates) {
  const Value& bins = call.value("bins");
  const Values each = bins.is<List>() ? bins.as<List>().items : Values(coordinates.size(), bins);
  RaiseUnless(each.size() == coordinates.size(), "the size of bins must equal the innermost dimension of the input");
  const std::vector<double> limits = call.has("range") ? call.reals("range") : std::vector<double>{};
  RaiseUnless(limits.empty() || limits.size() == 2 * each.size(), "range must have two elements for each dimension");
  Tensors edges;
  for (size_t i = 0; i < each.size(); ++i) {
    const Tensor& x = coordinates[i];
    if (const Tensor* given = each[i].get_if<Tensor>()) {
      edges.push_back(*given);
      continue;
    }
    const Range range = limits.empty()
                            ? RangeOf(x)
                            : Range{.low = ScalarLike(x, limits[2 * i]), .high = ScalarLike(x, limits[2 * i + 1])};
    edges.push_back(EvenEdges(range.Opened(0.5), each[i].as<Scalar>().ToDim()));
  }
  return edges;
}

// The last bin of each axis includes its right edge.
Tensor Histogram(Call& call, const Tensors& coordinates, const Tensors& edges) {
  Tensor weights = call.has("weight") ? Flatten(call.tensor("weight")) : FullLike(coordinates.front(), 1);
  Tensor bins = IntTensor(call, 0);
  Tensor volumes = ScalarLike(weights, 1);
  Dims shape;
  for (size_t i = 0; i < edges.size(); ++i) {
    const Tensor& x = coordinates[i];
    shape.push_back(edges[i].size(0) - 1);
    weights = Where((x >= Select(edges[i], 0, 0)) & (x <= Select(edges[i], 0, -1)), weights, 0);
    bins = bins * shape.back() + SearchSorted(Slice(edges[i], 0, 1, -1), x, true);
    volumes = Unsqueeze(volumes, -1) * (Slice(edges[i], 0, 1) - Slice(edges[i], 0, 0, -1));
  }
  const Tensor totals = Tally(bins, weights, ir::Product(shape));
  return call.flag("density") ? Reshape(totals / Sum(totals, {0}), shape) / volumes : Reshape(totals, shape);
}

Value HistogramOfElements(Call& call) {
  const Tensors coordinates = {Flatten(call.tensor("self"))};
  const Tensors edges = ReadEdges(call, coordinates);
  return Tuple{{Histogram(call, coordinates, edges), edges.front()}};
}

Value HistogramOfPoints(Call& call) {
  const Tensor self = call.tensor("self");
  RaiseUnless(self.rank() >= 2, "histogramdd expects at least 2 dimensions, but got ", self.rank());
  const List* bins = call.value("bins").get_if<List>();
  const std::optional<int64_t> count = bins != nullptr ? std::ssize(bins->items) : self.size(-1).known();
  if (!count) RefuseWithHint("the rank of the histogram depends on a dynamic size", "give `bins` as a list");
  Tensors coordinates;
  for (int64_t i = 0; i < *count; ++i) coordinates.push_back(Flatten(Select(self, -1, i)));
  const Tensors edges = ReadEdges(call, coordinates);
  return Tuple{{Histogram(call, coordinates, edges), edges}};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::_unique", "aten::_unique2"}, Unique);
  registry.Add("aten::unique_dim", AlongAxis(Distinct)).WithContiguousResult(false);
  registry.Add("aten::unique_consecutive", UniqueConsecutive).WithContiguousResult(false);
  registry.Add("aten::unique_dim_consecutive", AlongAxis(Runs)).WithContiguousResult(false);
  registry.Add("aten::bincount", BinCount);
  registry.Add("aten::histc", HistC);
  registry.Add({"aten::histogram.bin_ct", "aten::histogram.bins_tensor"}, HistogramOfElements);
  registry.Add({"aten::histogramdd", "aten::histogramdd.int_bins", "aten::histogramdd.TensorList_bins"},
               HistogramOfPoints);
}

}  // namespace tsonnx::symbolics::counting
