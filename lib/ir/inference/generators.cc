// Operators that make a tensor from sizes alone.

#include <cmath>

#include "lib/ir/inference.h"
#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

void SetProgression(Site& site, const Dim& length, const Dim& start, const Dim& step) {
  if (!length.known() || length.constant_term() > kMaxContents) return;
  Dims elements;
  for (int64_t i = 0; i < length.constant_term(); ++i) elements.push_back(start + step * i);
  site.SetContents(std::move(elements));
}

void InferConstantOfShape(Site& site) {
  site.RequireDType(0, DType::kInt64);
  const auto* value = site.node().Find<TensorData>("value");
  site.SetDType(value != nullptr ? value->dtype() : DType::kFloat32);
  const std::optional<Dims> shape = site.Elements(0);
  if (!shape) {
    site.SetUnknownRank(site.LikelyLength(0));
    return;
  }
  for (const Dim& size : *shape) Require(Possibly(GreaterOrEqual(size, 0)), "a size is ", size);
  site.SetShape(*shape);
  if (value != nullptr && shape->size() <= 1) SetProgression(site, Product(*shape), value->IntAt(0), 0);
}

// Runtimes round differently, so the length stands only if both precisions agree on it.
Dim FloatingRangeLength(const Site& site) {
  std::vector<double> operands;
  for (size_t input = 0; input < 3; ++input) {
    const std::optional<TensorData>& constant = site.input(input).constant;
    if (!constant) return Dim::Unknown();
    operands.push_back(constant->DoubleAt(0));
  }
  const double span = operands[1] - operands[0];
  const double length = std::ceil(span / operands[2]);
  const float narrow_length = std::ceil(static_cast<float>(span) / static_cast<float>(operands[2]));
  const bool agreed = site.dtype(0) == DType::kFloat64 || length == narrow_length;
  if (!agreed || !(std::abs(length) < kSizeBounds.upper)) return Dim::Unknown();
  return Max(static_cast<int64_t>(length), 0);
}

void InferRange(Site& site) {
  site.RequireSameDType();
  if (IsFloating(site.dtype(0))) {
    site.SetShape({FloatingRangeLength(site)});
    return;
  }
  const Dim start = site.Element(0);
  const Dim step = site.Element(2);
  const Dim length = Max(CeilDiv(site.Element(1) - start, step), 0);
  site.SetShape({length});
  SetProgression(site, length, start, step);
}

void InferLike(Site& site) {
  site.SetShape(site.shape(0));
  site.SetDTypeFrom("dtype", site.dtype(0));
}

void InferRandom(Site& site) {
  site.SetShape(ToDims(site.node().Get<Ints>("shape", {})));
  site.SetDTypeFrom("dtype", DType::kFloat32);
}

void InferMultinomial(Site& site) {
  site.SetShape({site.shape(0, 2).front(), site.Int("sample_size", 1)});
  site.SetDTypeFrom("dtype", DType::kInt32);
}

void InferWindow(Site& site) {
  site.SetShape({site.Element(0)});
  site.SetDTypeFrom("output_datatype", DType::kFloat32);
}

void InferMelWeightMatrix(Site& site) {
  site.SetShape({FloorDiv(site.Element(1), 2) + 1, site.Element(0)});
  site.SetDTypeFrom("output_datatype", DType::kFloat32);
}

}  // namespace

void AddGeneratorRules(Rules& rules) {
  rules.Add({"ConstantOfShape"}, InferConstantOfShape);
  rules.Add({"Range"}, InferRange);
  rules.Add({"Bernoulli", "EyeLike", "RandomNormalLike", "RandomUniformLike"}, InferLike);
  rules.Add({"RandomNormal", "RandomUniform"}, InferRandom);
  rules.Add({"Multinomial"}, InferMultinomial);
  rules.Add({"BlackmanWindow", "HammingWindow", "HannWindow"}, InferWindow);
  rules.Add({"MelWeightMatrix"}, InferMelWeightMatrix);
}

}  // namespace tsonnx::ir::inference
