#include "lib/verify/traits.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace tsonnx::verify {
namespace {

using ir::DType;

bool IsOneOf(const ir::Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

// Whether the values of some input say how large its result is.
bool SteersSizes(const ir::Node& node) {
  return IsOneOf(node, {"Range", "ConstantOfShape", "Loop", "Expand", "Tile", "Pad", "Resize", "OneHot"});
}

DType Coarser(DType a, DType b) {
  constexpr std::array kFinestFirst = {DType::kFloat64, DType::kFloat32, DType::kFloat16, DType::kBFloat16};
  return ir::IsFloating(b) && std::ranges::find(kFinestFirst, b) > std::ranges::find(kFinestFirst, a) ? b : a;
}

Grain Both(const Grain& a, const Grain& b) {
  return {Coarser(a.coarsest, b.coarsest), a.is_quantized || b.is_quantized, a.is_random || b.is_random,
          a.has_random_size || b.has_random_size};
}

// What reaches a value.
struct Reach {
  Grain grain;
  std::set<const ir::Value*> integers;  // the integer inputs whose magnitude it may carry
};

class Tracker {
 public:
  explicit Tracker(const ir::Graph& graph) {
    for (const ir::Value* input : graph.inputs) {
      traits_.inputs[input->name] = {};
      if (ir::IsInteger(input->type.dtype)) reach_[input].integers = {input};
    }
    ir::ForEachNode(graph, [this](const ir::Node& node) { Visit(node); });
    for (const ir::Value* output : graph.outputs) traits_.outputs.push_back(reach_[output].grain);
  }

  Traits traits() && { return std::move(traits_); }

 private:
  void Visit(const ir::Node& node) {
    NoteUses(node);
    Reach all = {.grain = {.is_quantized = IsOneOf(node, {"QuantizeLinear", "MatMulInteger"}),
                           .is_random = node.subgraphs.empty() && ir::IsRandom(node)}};
    const auto add = [&](const ir::Value* value) {
      const Reach& reach = reach_[value];
      all.grain = Both(all.grain, reach.grain);
      if (node.op != "Shape" && node.op != "Size") all.integers.insert(reach.integers.begin(), reach.integers.end());
    };
    std::ranges::for_each(node.inputs, add);
    for (const ir::Graph* subgraph : node.subgraphs) std::ranges::for_each(subgraph->outputs, add);
    all.grain.has_random_size |=
        all.grain.is_random &&
        (SteersSizes(node) || IsOneOf(node, {"NonZero", "Compress", "Unique", "NonMaxSuppression", "Slice", "If"}));
    all.grain.step = StepOf(node);
    for (const ir::Value* output : node.outputs) {
      if (output == nullptr) continue;
      Reach& reach = reach_[output] = all;
      reach.grain.coarsest = Coarser(all.grain.coarsest, output->type.dtype);
      if (output->type.dtype == DType::kBool || (node.op == "Gather" && IsTable(node))) reach.integers.clear();
      traits_.has_floats |= ir::IsFloating(output->type.dtype);
    }
  }

  static bool IsTable(const ir::Node& gather) { return gather.input(0)->constant.has_value(); }

  double StepOf(const ir::Node& node) {
    if (IsOneOf(node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather", "Identity"})) {
      return reach_[node.input(0)].grain.step;
    }
    if (node.op != "DequantizeLinear" || !reach_[node.input(0)].grain.is_quantized) return 0;
    const std::optional<ir::TensorData>& scales = node.input(1)->constant;
    return scales && scales->numel() > 0 ? std::ranges::max(scales->ToDoubles()) : 0;
  }

  void NoteUses(const ir::Node& node) {
    traits_.has_branches |= node.op == "If";
    if (IsOneOf(node, {"Gather", "GatherElements"}) && node.input(0)->type.shape) {
      const ir::Dims& shape = *node.input(0)->type.shape;
      const std::optional<int64_t> rows = shape[(node.Int("axis", 0) + std::ssize(shape)) % shape.size()].known();
      for (const ir::Value* input : rows > 0 ? reach_[node.input(1)].integers : std::set<const ir::Value*>()) {
        std::optional<int64_t>& least = traits_.inputs[input->name].rows;
        least = std::min(least.value_or(*rows), *rows);
      }
    }
    if (!SteersSizes(node)) return;
    for (size_t i = IsOneOf(node, {"Range", "ConstantOfShape", "Loop"}) ? 0 : 1; i < node.inputs.size(); ++i) {
      for (const ir::Value* input : reach_[node.input(i)].integers) traits_.inputs[input->name].steers_sizes = true;
    }
  }

  absl::flat_hash_map<const ir::Value*, Reach> reach_;
  Traits traits_;
};

}  // namespace

Grain Traits::OfWhole() const {
  Grain all = outputs.empty() ? Grain{.coarsest = DType::kFloat32} : Grain{};
  for (const Grain& output : outputs) all = Both(all, output);
  all.is_random = false;
  return all;
}

Traits TraitsOf(const ir::Model& model) { return Tracker(model.main).traits(); }

}  // namespace tsonnx::verify
