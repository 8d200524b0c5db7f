// BatchNormalization(Conv(x, w, b))  =>  Conv(x, w * factor, b * factor + term)

#include "passes/optimize/batch_norm.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

using Numbers = std::vector<double>;

// Channel c of `input` becomes input * factors[c] + terms[c]. An empty list changes nothing.
struct ChannelAffine {
  ir::Value* input = nullptr;
  Numbers factors;
  Numbers terms;
  std::string name_of_terms;
};

std::optional<ChannelAffine> OfBatchNorm(const ir::Node& node) {
  if (node.outputs.size() != 1 || node.Int("training_mode", 0) != 0) return std::nullopt;
  std::vector<Numbers> given;
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (!node.input(i)->constant) return std::nullopt;
    given.push_back(node.input(i)->constant->ToDoubles());
  }
  ChannelAffine affine{node.input(0), given.at(0), given.at(1), node.input(2)->name};
  const Numbers& means = given.at(2);
  const Numbers& variances = given.at(3);
  const double epsilon = node.Get("epsilon", 1e-5F);
  for (size_t c = 0; c < means.size(); ++c) {
    affine.factors[c] /= std::sqrt(variances[c] + epsilon);
    affine.terms[c] -= means[c] * affine.factors[c];
  }
  return affine;
}

// The constant's number for each channel of x, if it varies along no other axis.
std::optional<Numbers> PerChannel(const ir::Value& constant, const ir::Value& x) {
  if (!constant.constant || !x.type.shape || x.type.shape->size() < 2) return std::nullopt;
  const ir::Ints& shape = constant.constant->shape();
  const std::optional<int64_t> channels = (*x.type.shape)[1].known();
  if (!channels || shape.size() > x.type.shape->size()) return std::nullopt;
  if (constant.constant->numel() == 1) return Numbers(*channels, constant.constant->DoubleAt(0));
  const size_t from_channels = x.type.shape->size() - 1;
  const bool along_channels = constant.constant->numel() == *channels && shape.size() >= from_channels &&
                              shape[shape.size() - from_channels] == *channels;
  return along_channels ? std::optional(constant.constant->ToDoubles()) : std::nullopt;
}

// The axis of the weight that runs over the channels of the output.
std::optional<size_t> OutputChannelAxis(const ir::Node* layer) {
  if (layer == nullptr) return std::nullopt;
  if (layer->op == "Conv") return 0;
  if (layer->op == "ConvTranspose" && layer->Int("group", 1) == 1) return 1;
  if (layer->op == "Gemm" && layer->Get("beta", 1.0F) == 1) return layer->Int("transB", 0) != 0 ? 0 : 1;
  return std::nullopt;
}

std::optional<ChannelAffine> AffineOf(const ir::Node& node) {
  if (node.op == "BatchNormalization" && OutputChannelAxis(node.input(0)->producer)) return OfBatchNorm(node);
  if (node.op != "Mul" && node.op != "Add") return std::nullopt;
  for (const auto [x, constant] : EitherOrder(node)) {
    // After a Gemm, a factor or term is rarely a frozen norm, and the user expects to find its weights as they were.
    if (!OutputChannelAxis(x->producer) || x->producer->op == "Gemm") continue;
    const std::optional<Numbers> numbers = PerChannel(*constant, *x);
    if (!numbers) continue;
    if (node.op == "Mul") return ChannelAffine{.input = x, .factors = *numbers};
    return ChannelAffine{.input = x, .terms = *numbers, .name_of_terms = constant->name};
  }
  return std::nullopt;
}

bool AreFinite(const Numbers& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(static_cast<float>(number)); });
}

class NormFolding {
 public:
  explicit NormFolding(const ir::Model& model) : uses_(model) {}

  Replacement operator()(ir::Node& node, ir::Builder& builder) const {
    const std::optional<ChannelAffine> affine = AffineOf(node);
    if (!affine || !CanFold(*affine)) return std::nullopt;
    const ir::Node& layer = *affine->input->producer;
    Absorb(node, layer, {layer.input(0), NewWeight(layer, *affine, builder), NewBias(layer, *affine, builder)});
    return std::nullopt;
  }

 private:
  bool IsOwnConstant(const ir::Value* value) const { return value->constant && !uses_.IsShared(value); }

  bool CanFold(const ChannelAffine& affine) const {
    const ir::Node& layer = *affine.input->producer;
    const ir::Value* bias = layer.input(2);
    const size_t channels = std::max(affine.factors.size(), affine.terms.size());
    const bool bias_fits = bias == nullptr || (bias->constant && bias->type.shape == ir::Dims{channels} &&
                                               !(IsWeight(bias) && uses_.IsShared(bias)));
    // In half precision the scaled weight may overflow or vanish. A quantized layer must stay as runtimes fuse it.
    return !uses_.IsShared(affine.input) && !ir::IsHalf(affine.input->type.dtype) &&
           ir::IsFloating(affine.input->type.dtype) && ProducedBy(layer.input(1), "DequantizeLinear") == nullptr &&
           bias_fits && (affine.factors.empty() || IsOwnConstant(layer.input(1))) && AreFinite(affine.factors) &&
           AreFinite(affine.terms);
  }

  // A product for constant folding or the writer to work out.
  static ir::Value* NewWeight(const ir::Node& layer, const ChannelAffine& affine, ir::Builder& builder) {
    ir::Value* weight = layer.input(1);
    if (affine.factors.empty()) return weight;
    ir::Ints shape(weight->type.declared_rank(), 1);
    shape[OutputChannelAxis(&layer).value()] = std::ssize(affine.factors);
    ir::Value* factors = builder.Constant(ir::TensorData::FromDoubles(weight->type.dtype, shape, affine.factors));
    ir::Value* scaled = builder.EmitTyped("Mul", {weight, factors}, {}, {weight->type}).front();
    scaled->name = weight->name;
    return scaled;
  }

  static ir::Value* NewBias(const ir::Node& layer, const ChannelAffine& affine, ir::Builder& builder) {
    const ir::Value* old = layer.input(2);
    if (old == nullptr && affine.terms.empty()) return nullptr;
    Numbers bias = old == nullptr ? Numbers(affine.terms.size()) : old->constant.value().ToDoubles();
    for (size_t c = 0; c < affine.factors.size(); ++c) bias[c] *= affine.factors[c];
    for (size_t c = 0; c < affine.terms.size(); ++c) bias[c] += affine.terms[c];
    return builder.Weight(ir::TensorData::FromDoubles(affine.input->type.dtype, {std::ssize(bias)}, bias),
                          old == nullptr ? affine.name_of_terms : old->name);
  }

  UseCounts uses_;
};

}  // namespace

void FoldBatchNorm(ir::Model& model) { Rewrite(model, NormFolding(model)); }

}  // namespace tsonnx::passes
