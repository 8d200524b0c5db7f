#include "passes/workarounds/classifier_pools.h"

#include <algorithm>
#include <array>
#include <optional>

#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

constexpr int64_t kWidestVectorised = 2000;  // beyond it, ONNX Runtime's pool drops every NaN
constexpr int64_t kVectorLanes = 4;

// The windows of a convolution or a pool along one axis.
struct Windows {
  int64_t size;  // of the input
  int64_t count;
  int64_t kernel;
  int64_t stride;
  int64_t before;

  // Whether each element of the input lies in so many windows.
  bool Overlap(int64_t times) const {
    return kernel >= times * stride && before >= (times - 1) * stride &&
           ((count - times) * stride) - before + kernel >= size;
  }
};
using ImageWindows = std::array<Windows, 2>;

std::optional<ir::Ints> HeightAndWidth(const ir::Value* value) {
  if (!HasRank(value, 4)) return std::nullopt;
  return ir::Known(ir::Dims(value->type.shape->begin() + 2, value->type.shape->end()));
}

std::optional<ImageWindows> WindowsOf(const ir::Node& node) {
  const ir::Ints ones = {1, 1};
  const auto sizes = HeightAndWidth(node.input(0));
  const auto counts = HeightAndWidth(node.output());
  const auto kernel = node.op == "Conv" ? HeightAndWidth(node.input(1)) : node.Get("kernel_shape", ones);
  if (!sizes || !counts || !kernel || node.Get("dilations", ones) != ones) return std::nullopt;
  const ir::Ints strides = node.Get("strides", ones);
  const ir::Ints pads = node.Get("pads", ir::Ints(4));
  const auto along = [&](size_t i) { return Windows{(*sizes)[i], (*counts)[i], (*kernel)[i], strides[i], pads[i]}; };
  return ImageWindows{along(0), along(1)};
}

bool WindowsOverlap(const ir::Node& node, int64_t times) {
  const auto windows = WindowsOf(node);
  return windows && std::ranges::all_of(*windows, [&](const Windows& axis) { return axis.Overlap(times); });
}

// Whether a NaN anywhere in one sample of the input gives one somewhere in that sample of the result.
bool HandsOnEveryNaN(const ir::Node& node, size_t input) {
  if (!IsOneOf(node, {"Add", "AveragePool", "BatchNormalization", "Concat", "Conv", "Flatten", "Gemm",
                      "GlobalAveragePool", "MaxPool", "Mul", "ReduceMean", "Relu", "Reshape", "Squeeze"})) {
    return false;
  }
  const std::optional<ir::Dims>& from = node.input(input)->type.shape;
  const std::optional<ir::Dims>& to = node.output()->type.shape;
  if (!from || !to || from->empty() || to->empty() || from->front() != to->front()) return false;
  if (IsOneOf(node, {"Add", "Concat", "Mul"})) return from->size() == to->size();
  if (input != 0 || node.Int("transA", 0) != 0) return false;
  return !IsOneOf(node, {"AveragePool", "Conv", "MaxPool"}) || WindowsOverlap(node, 1);
}

// The input of the linear layer that gives the model's only result, or null.
const ir::Value* LastFeatures(const ir::Model& model) {
  if (model.main.outputs.size() != 1) return nullptr;
  const ir::Node* last = model.main.outputs.front()->producer;
  while (last != nullptr && IsOneOf(*last, {"LogSoftmax", "Sigmoid", "Softmax"})) last = last->input(0)->producer;
  return last != nullptr && last->op == "Gemm" && HandsOnEveryNaN(*last, 0) ? last->input(0) : nullptr;
}

// Whether the value is a rectified convolution that turns each NaN into a square of at least four.
bool HasNaNsInSquares(const ir::Value* value) {
  const ir::Node* relu = ProducedBy(value, "Relu");
  if (relu == nullptr) return false;
  const ir::Node* norm = ProducedBy(relu->input(0), "BatchNormalization");
  const ir::Node* conv = ProducedBy((norm != nullptr ? norm : relu)->input(0), "Conv");
  return conv != nullptr && WindowsOverlap(*conv, 2);
}

// ONNX Runtime keeps a NaN that is the last element of its window, and these windows end on every second element.
// In the columns that do not fill a vector it keeps the window's first row instead, which only a kernel of 2 survives.
bool KeepsOneOfEachSquare(const ir::Node& pool) {
  const auto halves = [](const Windows& axis) {
    return axis.stride == 2 && axis.kernel - axis.before == 2 && axis.size == 2 * axis.count &&
           axis.size > axis.kernel && axis.size <= kWidestVectorised;
  };
  const auto windows = WindowsOf(pool);
  if (!windows || !std::ranges::all_of(*windows, halves)) return false;
  const auto& [rows, columns] = *windows;
  return rows.kernel == 2 || columns.size % kVectorLanes == 0;
}

}  // namespace

ValueSet PoolsThatKeepEnoughNaNs(const ir::Model& model) {
  const ir::Value* features = LastFeatures(model);
  // A flow takes both sides of a branch, where this needs the one that runs.
  if (features == nullptr || AnyNode(model, [](const ir::Node& node) { return !node.subgraphs.empty(); })) return {};
  ValueSet pools;
  for (const ir::Value* value : Flow(model, HandsOnEveryNaN).Upstream({features})) {
    const ir::Node* pool = ProducedBy(value, "MaxPool");
    if (pool != nullptr && HasNaNsInSquares(pool->input(0)) && KeepsOneOfEachSquare(*pool)) pools.insert(value);
  }
  return pools;
}

}  // namespace tsonnx::passes
