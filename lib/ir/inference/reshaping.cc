// Operators that read a shape, or give the same elements another.

#include <algorithm>
#include <functional>

#include "lib/ir/inference.h"
#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

void InferIdentity(Site& site) {
  site.SetType(site.input(0).type);
  site.KeepContents();
}

void InferShape(Site& site) {
  site.SetDType(DType::kInt64);
  site.SetShape({Dim::Unknown()});
  if (!site.has_rank(0)) return;
  const Dims shape = site.shape(0);
  const SliceRange range = ResolveSlice(shape.size(), site.Int("start", 0), site.Int("end", INT64_MAX), 1);
  const auto first = shape.begin() + range.start.constant_term();
  site.SetShape({range.length});
  site.SetContents(Dims(first, first + range.length.constant_term()));
}

Dim CountElements(Site& site) { return site.has_rank(0) ? Product(site.shape(0)) : Dim::Unknown(); }

void InferSize(Site& site) {
  site.SetDType(DType::kInt64);
  site.SetShape({});
  site.SetContents({CountElements(site)});
}

// Without allowzero, a 0 stands for the input's size on the same axis.
void CopyZeros(Site& site, Dims& target) {
  const Dims source = site.has_rank(0) ? site.shape(0) : UnknownSizes(target.size());
  for (size_t axis = 0; axis < std::min(target.size(), source.size()); ++axis) {
    if (target[axis] == 0) {
      target[axis] = source[axis];
    } else if (target[axis] != source[axis] && Possibly(Equal(target[axis], 0))) {
      target[axis] = Dim::Unknown();
    }
  }
}

Dim ProductOfOthers(Dims sizes, size_t axis) {
  sizes[axis] = 1;
  return Product(sizes);
}

Dims ResolveMinusOne(const Dims& target, const Dim& count) {
  Dims shape = target;
  if (const auto wildcard = std::ranges::find(target, Dim(-1)); wildcard != target.end()) {
    const size_t axis = wildcard - target.begin();
    const Dim others = ProductOfOthers(target, axis);
    Require(others != 0, "the size -1 is ambiguous beside a size of 0");
    shape[axis] = FloorDiv(count, others);
    return shape;
  }
  // Were a size -1 at run time, the product would not be the number of elements.
  if (Product(target) == count) return shape;
  const auto doubtful = [](const Dim& size) { return Possibly(Equal(size, -1)); };
  const bool only_one = std::ranges::count_if(target, doubtful) == 1;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (!doubtful(target[axis])) continue;
    const Dim others = ProductOfOthers(target, axis);
    shape[axis] = only_one && Provably(Greater(others, 0)) ? FloorDiv(count, others) : Dim::Unknown();
  }
  return shape;
}

void InferReshape(Site& site) {
  site.RequireDType(1, DType::kInt64);
  std::optional<Dims> target = site.Elements(1);
  if (!target) {
    site.SetUnknownRank(site.LikelyLength(1));
    return;
  }
  if (site.Int("allowzero", 0) == 0) CopyZeros(site, *target);
  const Dim count = CountElements(site);
  Dims shape = ResolveMinusOne(*target, count);
  if (count.known() && Provably(NotEqual(Product(shape), count))) {
    Refuse("shape ", ToString(*target), " does not fit ", count, " elements");
  }
  site.SetShape(std::move(shape));
  site.KeepContents();
}

void InferFlatten(Site& site) {
  site.SetShape(UnknownSizes(2));
  if (!site.has_rank(0)) return;
  const Dims shape = site.shape(0);
  const int64_t axis = site.Int("axis", 1) == std::ssize(shape) ? std::ssize(shape) : site.Axis(shape, 1);
  site.SetShape({Product(std::span(shape).first(axis)), Product(std::span(shape).subspan(axis))});
}

// For axes that only the running graph knows, of which each changes the rank by `change`.
void SetRankAlone(Site& site, int64_t rank, int64_t change) {
  if (const std::optional<Dims> axes = site.Elements(1)) {
    site.SetShape(UnknownSizes(std::max<int64_t>(rank + (change * std::ssize(*axes)), 0)));
  } else {
    site.SetUnknownRank(rank);
  }
}

void SqueezeAll(Site& site, Dims shape) {
  std::erase(shape, Dim(1));
  if (std::ranges::any_of(shape, [](const Dim& size) { return Possibly(Equal(size, 1)); })) {
    site.SetUnknownRank(std::ranges::count_if(shape, [](const Dim& size) { return size.AtExample() != 1; }));
  } else {
    site.SetShape(std::move(shape));
  }
}

void InferSqueeze(Site& site) {
  site.KeepContents();
  Dims shape = site.shape(0);
  if (!site.has(1)) {
    SqueezeAll(site, std::move(shape));
  } else if (const std::optional<Ints> given = site.Constants(1)) {
    const Ints axes = NormalizeAxes(*given, std::ssize(shape));
    Dims kept;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (std::ranges::count(axes, axis) == 0) {
        kept.push_back(shape[axis]);
      } else {
        Agree(shape[axis], 1);
      }
    }
    site.SetShape(std::move(kept));
  } else {
    SetRankAlone(site, std::ssize(shape), -1);
  }
}

void InferUnsqueeze(Site& site) {
  site.KeepContents();
  Dims shape = site.shape(0);
  const std::optional<Ints> given = site.Constants(1);
  if (!given) {
    SetRankAlone(site, std::ssize(shape), 1);
    return;
  }
  Ints axes = NormalizeAxes(*given, std::ssize(shape) + std::ssize(*given));
  std::ranges::sort(axes);
  Require(std::ranges::adjacent_find(axes) == axes.end(), "an axis is repeated");
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  site.SetShape(std::move(shape));
}

void InferTranspose(Site& site) {
  const auto* order = site.node().Find<Ints>("perm");
  const Dims shape = order != nullptr ? site.shape(0, order->size()) : site.shape(0);
  Dims permuted(shape.rbegin(), shape.rend());
  if (order != nullptr) {
    std::ranges::transform(NormalizeAxes(*order, std::ssize(shape)), permuted.begin(),
                           [&](int64_t axis) { return shape[axis]; });
  }
  site.SetShape(std::move(permuted));
  site.KeepContents();
}

void InferExpand(Site& site) {
  site.RequireDType(1, DType::kInt64);
  const std::optional<Dims> target = site.Elements(1);
  if (!target) {
    site.SetUnknownRank(std::max<int64_t>(site.LikelyLength(1), site.input(0).type.declared_rank()));
    return;
  }
  const Dims shape = BroadcastShapes(site.shape(0), *target);
  site.SetShape(shape);
  site.KeepContents();
  const Dims* elements = site.contents(0);
  if (elements == nullptr || elements->size() != 1 || shape.size() != 1) return;
  const int64_t count = shape.front().known().value_or(-1);
  if (count >= 0 && count <= kMaxContents) site.SetContents(Dims(count, elements->front()));
}

void InferTile(Site& site) {
  const std::optional<Dims> repeats = site.Elements(1);
  Dims shape = repeats ? site.shape(0, repeats->size()) : site.shape(0);
  std::ranges::transform(shape, site.Elements(1, shape.size()), shape.begin(), std::multiplies());
  site.SetShape(std::move(shape));
}

void InferDepthToSpace(Site& site) {
  const Dims x = site.shape(0, 4);
  const Dim block = site.RequiredInt("blocksize");
  site.SetShape({x[0], FloorDiv(x[1], block * block), x[2] * block, x[3] * block});
}

void InferSpaceToDepth(Site& site) {
  const Dims x = site.shape(0, 4);
  const Dim block = site.RequiredInt("blocksize");
  site.SetShape({x[0], x[1] * block * block, FloorDiv(x[2], block), FloorDiv(x[3], block)});
}

}  // namespace

void AddReshapingRules(Rules& rules) {
  rules.Add({"Identity"}, InferIdentity);
  rules.Add({"Shape"}, InferShape);
  rules.Add({"Size"}, InferSize);
  rules.Add({"Reshape"}, InferReshape);
  rules.Add({"Flatten"}, InferFlatten);
  rules.Add({"Squeeze"}, InferSqueeze);
  rules.Add({"Unsqueeze"}, InferUnsqueeze);
  rules.Add({"Transpose"}, InferTranspose);
  rules.Add({"Expand"}, InferExpand);
  rules.Add({"Tile"}, InferTile);
  rules.Add({"DepthToSpace"}, InferDepthToSpace);
  rules.Add({"SpaceToDepth"}, InferSpaceToDepth);
}

}  // namespace tsonnx::ir::inference
