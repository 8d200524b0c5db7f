// Normalisations, attention, recurrences, Fourier transforms and losses.

#include <algorithm>

#include "lib/ir/inference/site.h"

namespace tsonnx::ir::inference {
namespace {

void InferBatchNormalization(Site& site) {
  site.RequireSameDType({1, 2});
  site.RequireSameDType({3, 4});
  site.SetShape(site.shape(0));
  for (const size_t statistic : {1, 2}) {
    site.SetShape(site.shape(3, 1), statistic);
    site.SetDType(site.dtype(3), statistic);
  }
}

void InferLayerNormalization(Site& site) {
  site.RequireSameDType();
  Dims shape = site.shape(0);
  site.SetShape(shape);
  std::fill(shape.begin() + site.Axis(shape, -1), shape.end(), 1);
  for (const size_t statistic : {1, 2}) {
    site.SetShape(shape, statistic);
    site.SetDType(FromOnnxCode(site.Int("stash_type", OnnxCode(DType::kFloat32))), statistic);
  }
}

void InferRMSNormalization(Site& site) {
  site.SetShape(site.shape(0));
  site.SetDType(site.dtype(1));
}

// As [batch, heads, length, features], which a 3-d input packs as [batch, length, heads * features].
Dims HeadShape(Site& site, size_t input, std::string_view heads_attribute) {
  const Dims shape = site.shape(input);
  if (shape.size() != 3) return site.shape(input, 4);
  const Dim heads = site.RequiredInt(heads_attribute);
  return {shape[0], heads, shape[1], FloorDiv(shape[2], heads)};
}

void InferAttention(Site& site) {
  site.RequireSameDType({0, 1});
  const Dims query = HeadShape(site, 0, "q_num_heads");
  Dims key = HeadShape(site, 1, "kv_num_heads");
  Dims value = HeadShape(site, 2, "kv_num_heads");
  if (site.has(4)) key[2] += site.shape(4, 4)[2];
  if (site.has(5)) value[2] += site.shape(5, 4)[2];
  const bool packed = site.shape(0).size() == 3;
  site.SetShape(packed ? Dims{query[0], query[2], query[1] * value[3]} : Dims{query[0], query[1], query[2], value[3]});
  site.SetShape(key, 1);
  site.SetShape(value, 2);
  site.SetDType(site.dtype(2), 2);
  site.SetShape({query[0], query[1], query[2], key[2]}, 3);
}

void InferRecurrence(Site& site) {
  site.RequireSameDType({0, 1, 2, 3, 5, 6, 7});
  site.RequireDType(4, DType::kInt32);
  const Dims x = site.shape(0, 3);
  Agree(x[2], site.shape(1, 3)[2]);
  const Dim directions = site.String("direction", "") == "bidirectional" ? 2 : 1;
  const Dim hidden = site.shape(2, 3)[2];
  const bool batch_first = site.Int("layout", 0) != 0;
  const Dims state = batch_first ? Dims{x[0], directions, hidden} : Dims{directions, x[1], hidden};
  site.SetShape(batch_first ? Dims{x[0], x[1], directions, hidden} : Dims{x[0], directions, x[1], hidden});
  site.SetShape(state, 1);
  site.SetShape(state, 2);
}

Dim Bins(const Dim& length, bool onesided) { return onesided ? FloorDiv(length, 2) + 1 : length; }

void InferDFT(Site& site) {
  Dims shape = site.shape(0);
  const std::optional<int64_t> axis = site.has(2) ? site.Element(2).known() : -2;
  const bool onesided = site.Int("onesided", 0) != 0;
  const bool to_real = onesided && site.Int("inverse", 0) != 0;
  if (axis) {
    Dim& size = shape[NormalizeAxis(*axis, std::ssize(shape))];
    if (to_real) size = 2 * (size - 1);
    size = Bins(site.has(1) ? site.Element(1) : size, onesided && !to_real);
  } else {
    shape = UnknownSizes(shape.size());
  }
  shape[NormalizeAxis(-1, std::ssize(shape))] = to_real ? 1 : 2;
  site.SetShape(std::move(shape));
}

void InferSTFT(Site& site) {
  site.RequireSameDType({0, 2});
  const Dims signal = site.shape(0, 3);
  const Dim length = site.has(3) ? site.Element(3) : site.shape(2, 1)[0];
  const Dim frames = FloorDiv(signal[1] - length, site.Element(1)) + 1;
  site.SetShape({signal[0], frames, Bins(length, site.Int("onesided", 1) != 0), 2});
}

void InferLoss(Site& site) {
  site.RequireSameDType({0, 2});
  site.RequireIndices(1);
  site.SetShape(site.String("reduction", "mean") == "none" ? site.shape(1) : Dims{});
  if (site.node().outputs.size() > 1) site.SetShape(site.shape(0), 1);
}

}  // namespace

void AddLayerRules(Rules& rules) {
  rules.Add({"BatchNormalization"}, InferBatchNormalization);
  rules.Add({"LayerNormalization"}, InferLayerNormalization);
  rules.Add({"RMSNormalization"}, InferRMSNormalization);
  rules.Add({"Attention"}, InferAttention);
  rules.Add({"GRU", "LSTM", "RNN"}, InferRecurrence);
  rules.Add({"DFT"}, InferDFT);
  rules.Add({"STFT"}, InferSTFT);
  rules.Add({"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}, InferLoss);
}

}  // namespace tsonnx::ir::inference
