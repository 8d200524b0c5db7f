#include "passes/workarounds/feature_axes.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "lib/ir/mapped_file.h"
#include "passes/common/flow.h"
#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

using Axis = std::optional<int64_t>;

constexpr int64_t kEveryAxis = 0;  // of zeros, which may be added to anything

// Fewer features may all be alike by chance.
constexpr int64_t kFewestFeatures = 8;

// Whether the mean is no more than about the spread.
bool IsBalanced(const std::vector<double>& numbers) {
  const auto count = static_cast<double>(numbers.size());
  const double mean = std::reduce(numbers.begin(), numbers.end()) / count;
  const double mean_square = std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0.0) / count;
  return mean * mean <= 2 * (mean_square - (mean * mean));
}

// Judged by a sample, since a weight may have billions of elements.
Axis OfConstant(const ir::TensorData& data) {
  constexpr int64_t kSamples = 512;
  constexpr int64_t kMostSpanned = 1 << 22;  // the pages around each sample are read too
  constexpr int64_t kPrimeStride = 1'000'003;
  std::vector<double> sample(std::min(data.numel(), kSamples));
  const int64_t sampled = std::min(data.numel(), kMostSpanned);
  for (int64_t i = 0; i < std::ssize(sample); ++i) sample[i] = data.DoubleAt(i * kPrimeStride % sampled);
  ir::ReleasePages(data.bytes());
  if (std::ranges::count(sample, 0) == std::ssize(sample)) return kEveryAxis;
  if (!IsBalanced(sample)) return std::nullopt;
  const auto last = std::find_if(data.shape().rbegin(), data.shape().rend(), [](int64_t n) { return n != 1; });
  return -1 - (last - data.shape().rbegin());
}

// The axis of a layer's stored weight that counts its outputs, from the front.
Axis OutputAxisOfWeight(const ir::Node& layer) {
  const ir::Value* weight = layer.input(1);
  int64_t axis = weight->type.declared_rank() - 1;
  if (layer.op == "Conv" || layer.Int("transB", 0) != 0) axis = 0;
  if (IsOneOf(layer, {"ConvTranspose", "GRU", "LSTM", "RNN"})) axis = 1;
  for (; weight->producer != nullptr; weight = weight->producer->input(0)) {
    const ir::Node& node = *weight->producer;
    if (node.op == "Transpose" && node.Find<ir::Ints>("perm") != nullptr) {
      axis = node.Find<ir::Ints>("perm")->at(axis);
    } else if (OnlyMoves(node) || !HaveSameShape(weight, node.input(0))) {
      return std::nullopt;
    }
  }
  return axis;
}

// What the first few outputs of a layer make of an input of ones. An identity, a filter bank or a smoothing kernel
// gives them all alike, and so hands on the mean of its input.
std::vector<double> ResponseToOnes(const ir::TensorData& weight, int64_t axis) {
  constexpr int64_t kOutputs = 16;
  constexpr int64_t kRowsAhead = 16;  // rows lie too far apart for the processor to guess
  const ir::Ints& shape = weight.shape();
  const int64_t run = std::reduce(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies());
  const auto* floats =
      weight.dtype() == ir::DType::kFloat32 ? reinterpret_cast<const float*>(weight.bytes().data()) : nullptr;
  std::vector<double> sums(std::min(shape[axis], kOutputs));
  for (int64_t start = 0, size = weight.numel(); start < size; start += shape[axis] * run) {
    int64_t at = start;
    if (const int64_t ahead = start + (kRowsAhead * shape[axis] * run); floats != nullptr && ahead < size)
      __builtin_prefetch(floats + ahead);
    for (double& sum : sums) {
      for (const int64_t end = at + run; at < end; ++at) sum += floats != nullptr ? floats[at] : weight.DoubleAt(at);
    }
  }
  ir::ReleasePages(weight.bytes());
  return sums;
}

Axis Shared(Axis a, Axis b) {
  if (a == kEveryAxis) return b;
  return b == kEveryAxis || a == b ? a : std::nullopt;
}

Axis AfterTranspose(const ir::Node& node, int64_t axis) {
  const ir::Ints order = node.Get("perm", ir::Ints{});
  const auto place = std::ranges::find(order, axis + std::ssize(order));
  return place == order.end() ? std::nullopt : Axis(place - order.end());
}

// The new axis that steps through memory as the old one did, if one of the two is a whole number of the other.
Axis AfterReshape(const ir::Dims& from, const ir::Dims& to, int64_t axis) {
  const ir::Dim stride = ir::Product(std::span(from).last(-axis - 1));
  const int64_t size = from.end()[axis].known().value_or(0);
  for (int64_t place = -1; place >= -std::ssize(to); --place) {
    const int64_t other = to.end()[place].known().value_or(0);
    const bool nested = size > 0 && other > 1 && (size % other == 0 || other % size == 0);
    if (nested && ir::Product(std::span(to).last(-place - 1)) == stride) return place;
  }
  return std::nullopt;
}

// Where the first input's axis is in a result, for a node that leaves its elements' balance as it is.
Axis Followed(const ir::Node& node, const ir::Value& result, Axis axis) {
  if (!axis || axis == kEveryAxis) return axis;
  if (node.op == "Transpose") return AfterTranspose(node, *axis);
  const std::optional<ir::Dims>& from = node.input(0)->type.shape;
  const std::optional<ir::Dims>& to = result.type.shape;
  if (!from || !to || std::ssize(*from) < -*axis) return std::nullopt;
  if (IsOneOf(node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) return AfterReshape(*from, *to, *axis);
  return std::ssize(*to) >= -*axis && from->end()[*axis] == to->end()[*axis] ? axis : std::nullopt;
}

bool HasEnoughFeatures(const ir::Value& value, int64_t axis) {
  const std::optional<ir::Dims>& shape = value.type.shape;
  return shape && std::ssize(*shape) >= -axis && Provably(GreaterOrEqual(shape->end()[axis], kFewestFeatures));
}

bool KeepsBalance(const ir::Node& node) {
  return OnlyMoves(node) ||
         IsOneOf(
             node,
             {"AveragePool",       "BatchNormalization", "Cast",       "DequantizeLinear", "Div",  "Elu",    "Gelu",
              "GlobalAveragePool", "HardSwish",          "LeakyRelu",  "MaxPool",          "Mish", "Neg",    "PRelu",
              "QuantizeLinear",    "RMSNormalization",   "ReduceMean", "ReduceSum",        "Relu", "Resize", "Tanh"});
}

// The axis of x - mean(x).
Axis CentredAxis(const ir::Node& node) {
  const ir::Node* mean = node.op == "Sub" ? ProducedBy(node.input(1), "ReduceMean") : nullptr;
  if (mean == nullptr || mean->input(0) != node.input(0) || mean->Int("keepdims", 1) == 0) return std::nullopt;
  const std::optional<double> axis = ConstantScalar(mean->input(1));
  if (!axis || !node.input(0)->type.shape) return std::nullopt;
  const int rank = node.input(0)->type.declared_rank();
  return ir::NormalizeAxis(static_cast<int64_t>(*axis), rank) - rank;
}

}  // namespace

FeatureAxes::FeatureAxes(const ir::Model& model) : axes_(model) {
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i]->type.dtype == ir::DType::kInt64) continue;
      const Axis axis = OfResult(node, i);
      if (axis == kEveryAxis || (axis && HasEnoughFeatures(*node.outputs[i], *axis))) axes_[node.outputs[i]] = axis;
    }
  });
}

Axis FeatureAxes::operator()(const ir::Value* value) const {
  const Axis axis = Of(value);
  return axis == kEveryAxis ? -1 : axis;
}

Axis FeatureAxes::Of(const ir::Value* value) const {
  if (value == nullptr) return kEveryAxis;
  return value->constant ? OfConstant(*value->constant) : axes_[value];
}

Axis FeatureAxes::OfLayer(const ir::Node& node, int64_t axis) const {
  const bool has_bias = IsOneOf(node, {"Conv", "ConvTranspose", "Gemm"});
  const Axis outputs = OutputAxisOfWeight(node);
  if (!outputs || (has_bias && !Of(node.input(2)))) return std::nullopt;
  return IsBalanced(ResponseToOnes(*WeightBehind(node.input(1))->constant, *outputs)) ? Axis(axis) : std::nullopt;
}

Axis FeatureAxes::OfResult(const ir::Node& node, size_t output) const {
  const ir::Value& result = *node.outputs[output];
  if (node.op == "If") return Shared(Of(node.subgraphs[0]->outputs[output]), Of(node.subgraphs[1]->outputs[output]));
  if (IsLearnedLayer(node)) return OfLayer(node, node.op.starts_with("Conv") ? 1 - result.type.declared_rank() : -1);
  if (node.op == "LayerNormalization") return node.Int("axis", -1) == -1 && Of(node.input(2)) ? Axis(-1) : std::nullopt;
  if (const Axis centred = CentredAxis(node)) return centred;
  if (IsOneOf(node, {"Add", "Sub", "Concat", "Where"})) {
    Axis axis = kEveryAxis;
    for (size_t i = node.op == "Where" ? 1 : 0; i < node.inputs.size(); ++i) axis = Shared(axis, Of(node.inputs[i]));
    return axis;
  }
  // A constant factor may be a mask of rows, and only what is computed tells of the features.
  const auto of_computed = [&](size_t input) {
    return node.input(input)->constant ? std::nullopt : Of(node.input(input));
  };
  if (node.op == "Mul") return of_computed(0) ? of_computed(0) : of_computed(1);
  if (node.op == "MatMul") return of_computed(1) == -1 ? Axis(-1) : std::nullopt;
  if (node.op == "Pad" && !Of(node.input(2))) return std::nullopt;
  return KeepsBalance(node) ? Followed(node, result, Of(node.input(0))) : std::nullopt;
}

}  // namespace tsonnx::passes
