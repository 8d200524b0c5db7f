// Operators that reduce, rank or deduplicate along axes.

#include <algorithm>
#include <numeric>

#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

Dims Reduced(const Dims& shape, const Ints& axes, bool keep) {
  Dims result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      result.push_back(shape[axis]);
    } else if (keep) {
      result.emplace_back(1);
    }
  }
  return result;
}

void InferReduce(Site& site) {
  site.RequireDType(1, DType::kInt64);
  const bool keep = site.Int("keepdims", 1) != 0;
  const std::optional<Ints> axes = site.has(1) ? site.Constants(1) : Ints{};
  if (!axes) {
    const int64_t rank = std::ssize(site.shape(0));
    const std::optional<Dims> unknown_axes = site.Elements(1);
    if (keep || unknown_axes) {
      site.SetShape(UnknownSizes(keep ? rank : std::max<int64_t>(rank - std::ssize(*unknown_axes), 0)));
    } else {
      site.SetUnknownRank(0);
    }
  } else if (axes->empty() && site.Int("noop_with_empty_axes", 0) == 0) {
    site.SetShape(Dims(keep ? site.shape(0).size() : 0, 1));
  } else {
    const Dims shape = site.shape(0);
    site.SetShape(Reduced(shape, NormalizeAxes(*axes, std::ssize(shape)), keep));
  }
}

Dim Total(std::span<const Dim> elements) { return std::accumulate(elements.begin(), elements.end(), Dim(0)); }

template <Dim (*kChoose)(const Dim&, const Dim&)>
Dim Extreme(std::span<const Dim> elements) {
  if (elements.empty()) return Dim::Unknown();
  return std::accumulate(elements.begin() + 1, elements.end(), elements.front(), kChoose);
}

template <Dim (*kReduce)(std::span<const Dim>)>
void InferReduceWithContents(Site& site) {
  InferReduce(site);
  if (site.contents(0) != nullptr && site.dtype(0) == DType::kInt64) site.SetContents({kReduce(*site.contents(0))});
}

void InferArgExtreme(Site& site) {
  const Dims shape = site.shape(0);
  site.SetShape(Reduced(shape, {site.Axis(shape, 0)}, site.Int("keepdims", 1) != 0));
  site.SetDType(DType::kInt64);
}

void InferTopK(Site& site) {
  Dims shape = site.shape(0);
  Dim& size = shape[site.Axis(shape, -1)];
  const Dim count = site.Element(1);
  Require(Possibly(LessOrEqual(count, size)), "it takes ", count, " of ", size, " elements");
  size = count;
  site.SetShape(shape, 0);
  site.SetShape(shape, 1);
  site.SetDType(DType::kInt64, 1);
}

void InferUnique(Site& site) {
  Dims shape = UnknownSizes(1);
  if (site.node().Find<int64_t>("axis") != nullptr) {
    shape = site.shape(0);
  } else if (site.has_rank(0)) {
    shape = {Product(site.shape(0))};
  }
  const Dim length = std::exchange(shape[site.Axis(shape, 0)], Dim::Unknown());
  site.SetShape(std::move(shape));
  constexpr size_t kInverse = 2;
  for (size_t output = 1; output < site.node().outputs.size(); ++output) {
    site.SetShape({output == kInverse ? length : Dim::Unknown()}, output);
    site.SetDType(DType::kInt64, output);
  }
}

}  // namespace

void AddReductionRules(Rules& rules) {
  rules.Add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean", "ReduceSumSquare"}, InferReduce);
  rules.Add({"ReduceSum"}, InferReduceWithContents<Total>);
  rules.Add({"ReduceProd"}, InferReduceWithContents<Product>);
  rules.Add({"ReduceMin"}, InferReduceWithContents<Extreme<Min>>);
  rules.Add({"ReduceMax"}, InferReduceWithContents<Extreme<Max>>);
  rules.Add({"ArgMax", "ArgMin"}, InferArgExtreme);
  rules.Add({"TopK"}, InferTopK);
  rules.Add({"Unique"}, InferUnique);
}

}  // namespace tsonnx::ir::inference
