// Operators that pick, place, join and cut elements.

#include <algorithm>

#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

void InferGather(Site& site) {
  site.RequireIndices(1);
  const Dims data = site.shape(0);
  const int64_t axis = site.Axis(data, 0);
  site.SetShape(Join({std::span(data).first(axis), site.shape(1), std::span(data).subspan(axis + 1)}));

  const Dims* elements = site.contents(0);
  if (elements == nullptr || site.contents(1) == nullptr) return;
  const int64_t count = std::ssize(*elements);
  Dims picked;
  for (const Dim& index : *site.contents(1)) {
    const int64_t at = index.known().value_or(count);
    if (at < -count || at >= count) return;
    picked.push_back((*elements)[NormalizeAxis(at, count)]);
  }
  site.SetContents(std::move(picked));
}

void InferGatherElements(Site& site) {
  site.RequireIndices(1);
  site.SetShape(site.has_rank(0) ? site.shape(1, site.shape(0).size()) : site.shape(1));
}

void InferGatherND(Site& site) {
  site.RequireDType(1, DType::kInt64);
  const Dims data = site.shape(0);
  const Dims indices = site.shape(1);
  Require(!indices.empty(), "the indices need an axis");
  const std::optional<int64_t> depth = indices.back().known();
  if (!depth) {
    site.SetUnknownRank(std::ssize(indices) - 1);
    return;
  }
  const int64_t indexed = site.Int("batch_dims", 0) + *depth;
  Require(indexed <= std::ssize(data), "it indexes ", indexed, " axes of a tensor of rank ", data.size());
  site.SetShape(Join({std::span(indices).first(indices.size() - 1), std::span(data).subspan(indexed)}));
}

void InferScatter(Site& site) {
  site.RequireIndices(1);
  site.RequireSameDType({0, 2});
  site.SetShape(site.shape(0));
}

// The elements that a negative step takes, of which `start` is the first.
SliceRange ResolveBackwardSlice(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  const auto position = [&](int64_t index, int64_t least) {
    if (index <= -kSizeBounds.upper) return Dim(least);
    return index < 0 ? Max(size + index, least) : Min(size - 1, index);
  };
  if (!start.known() || !end.known()) return {.start = Dim::Unknown(), .length = Dim::Unknown()};
  const bool from_last = start == -1 || start.constant_term() >= kSizeBounds.upper;
  const Dim first = from_last ? size - 1 : Min(position(start.constant_term(), 0), size - 1);
  const Dim span = first - position(end.constant_term(), -1);
  return {.start = first, .length = -FloorDiv(span == size ? size : Max(span, 0), step)};
}

SliceRange ResolveAnySlice(const Dim& size, const Dim& start, const Dim& end, const Dim& step) {
  if (Provably(GreaterOrEqual(step, 0))) return ResolveSlice(size, start, end, step);
  if (step.known()) return ResolveBackwardSlice(size, start, end, step.constant_term());
  return {.start = Dim::Unknown(), .length = Dim::Unknown()};
}

void SliceContents(Site& site, const SliceRange& range, const Dim& step, size_t output) {
  const Dims* elements = site.contents(0);
  if (elements == nullptr || !Known(Dims{range.start, range.length, step})) return;
  Dims picked;
  for (int64_t i = 0; i < range.length.constant_term(); ++i) {
    picked.push_back(elements->at((range.start + step * i).constant_term()));
  }
  site.SetContents(std::move(picked), output);
}

void InferSlice(Site& site) {
  site.RequireIndices(1);
  site.RequireSameDType({1, 2, 3, 4});
  Dims shape = site.shape(0);
  const std::optional<Dims> starts = site.Elements(1);
  const std::optional<Ints> axes = starts ? site.Axes(3, std::ssize(shape), std::ssize(*starts)) : std::nullopt;
  if (!starts || !axes) {
    site.SetShape(UnknownSizes(shape.size()));
    return;
  }
  Require(axes->size() == starts->size(), "it has ", starts->size(), " starts for ", axes->size(), " axes");
  const Dims ends = site.Elements(2, axes->size());
  const Dims steps = site.has(4) ? site.Elements(4, axes->size()) : Dims(axes->size(), 1);
  for (size_t i = 0; i < axes->size(); ++i) {
    Dim& size = shape[(*axes)[i]];
    const SliceRange range = ResolveAnySlice(size, (*starts)[i], ends[i], steps[i]);
    size = range.length;
    SliceContents(site, range, steps[i], 0);
  }
  site.SetShape(std::move(shape));
}

Dims SplitSizes(const Site& site, const Dim& total) {
  const size_t count = site.node().outputs.size();
  if (site.has(1)) return site.Elements(1, count);
  Dims sizes(count, CeilDiv(total, count));
  sizes.back() = total - sizes.front() * (count - 1);
  return sizes;
}

void InferSplit(Site& site) {
  Dims shape = site.shape(0);
  const int64_t axis = site.Axis(shape, 0);
  const Dim total = shape[axis];
  const Dims sizes = SplitSizes(site, total);
  Dims starts = {0};
  for (const Dim& size : sizes) {
    Require(Possibly(GreaterOrEqual(size, 0)), "a piece has size ", size);
    starts.push_back(starts.back() + size);
  }
  Agree(starts.back(), total);
  for (size_t i = 0; i < sizes.size(); ++i) {
    shape[axis] = sizes[i];
    site.SetShape(shape, i);
    if (Known(sizes)) SliceContents(site, {.start = starts[i], .length = sizes[i]}, 1, i);
  }
}

void InferConcat(Site& site) {
  constexpr size_t kMostTermsOfASum = 64;  // each further one costs as much as all before it
  site.RequireSameDType();
  const ValueList& inputs = site.node().inputs;
  const auto ranked = std::ranges::find_if(inputs, [](const Value* input) { return input->type.shape.has_value(); });
  Dims shape = site.shape(ranked == inputs.end() ? 0 : ranked - inputs.begin());
  const int64_t axis = NormalizeAxis(site.RequiredInt("axis"), std::ssize(shape));
  shape[axis] = 0;
  Dims joined;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Dims piece = site.shape(input, shape.size());
    for (int64_t i = 0; i < std::ssize(shape); ++i)
      shape[i] = i == axis ? shape[i] + piece[i] : Agree(shape[i], piece[i]);
    if (shape[axis].terms().size() > kMostTermsOfASum) shape[axis] = Dim::Unknown();
    if (const Dims* elements = site.contents(input)) joined.insert(joined.end(), elements->begin(), elements->end());
  }
  site.SetShape(std::move(shape));
  if (std::ranges::all_of(inputs, [](const Value* input) { return input->contents.has_value(); })) {
    site.SetContents(std::move(joined));
  }
}

void InferPad(Site& site) {
  site.RequireDType(1, DType::kInt64);
  site.RequireSameDType({0, 2});
  Dims shape = site.shape(0);
  const std::optional<Ints> axes = site.Axes(3, std::ssize(shape), std::ssize(shape));
  if (!axes) {
    site.SetShape(UnknownSizes(shape.size()));
    return;
  }
  const Dims pads = site.Elements(1, 2 * axes->size());
  for (size_t i = 0; i < axes->size(); ++i) shape[(*axes)[i]] += pads[i] + pads[i + axes->size()];
  site.SetShape(std::move(shape));
}

void InferCompress(Site& site) {
  site.RequireDType(1, DType::kBool);
  Dims shape = site.node().Find<int64_t>("axis") != nullptr ? site.shape(0) : Dims(1);
  shape[site.Axis(shape, 0)] = Dim::Unknown();
  site.SetShape(std::move(shape));
}

void InferNonZero(Site& site) {
  site.SetDType(DType::kInt64);
  // Runtimes disagree on the result for a 0-d input.
  const size_t rank = site.has_rank(0) ? site.shape(0).size() : 0;
  site.SetShape({rank > 0 ? Dim(rank) : Dim::Unknown(), Dim::Unknown()});
}

void InferOneHot(Site& site) {
  Dims shape = site.shape(0);
  const int64_t axis = NormalizeAxis(site.Int("axis", -1), std::ssize(shape) + 1);
  shape.insert(shape.begin() + axis, site.Element(1));
  site.SetShape(std::move(shape));
  site.SetDType(site.dtype(2));
}

}  // namespace

void AddIndexingRules(Rules& rules) {
  rules.Add({"Gather"}, InferGather);
  rules.Add({"GatherElements"}, InferGatherElements);
  rules.Add({"GatherND"}, InferGatherND);
  rules.Add({"ScatterElements", "ScatterND"}, InferScatter);
  rules.Add({"Slice"}, InferSlice);
  rules.Add({"Split"}, InferSplit);
  rules.Add({"Concat"}, InferConcat);
  rules.Add({"Pad"}, InferPad);
  rules.Add({"Compress"}, InferCompress);
  rules.Add({"NonZero"}, InferNonZero);
  rules.Add({"OneHot"}, InferOneHot);
}

}  // namespace tsonnx::ir::inference
