#include "lib/verify/traits.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "passes/common/patterns.h"

namespace tsonnx::verify {
namespace {

using ir::DType;
using passes::IsOneOf;

// Whether the values of some input say how large its result is.
bool SteersSizes(const ir::Node& node) {
  return IsOneOf(node, {"Range", "ConstantOfShape", "Loop", "Expand", "Tile", "Pad", "Resize", "OneHot"});
}

DType Coarser(DType a, DType b) {
  constexpr std::array kFinestFirst = {DType::kFloat64, DType::kFloat32, DType::kFloat16, DType::kBFloat16};
  return ir::IsFloating(b) && std::ranges::find(kFinestFirst, b) > std::ranges::find(kFinestFirst, a) ? b : a;
}

Numerics Both(const Numerics& a, const Numerics& b) {
  return {Coarser(a.coarsest, b.coarsest), a.is_quantized || b.is_quantized, a.is_random || b.is_random,
          a.has_random_size || b.has_random_size, a.follows_order || b.follows_order};
}

// What reaches a value.
struct Reach {
  Numerics numerics;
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
    for (const ir::Value* output : graph.outputs) traits_.outputs.push_back(reach_[output].numerics);
  }

  Traits traits() && { return std::move(traits_); }

 private:
  void Visit(const ir::Node& node) {
    NoteUses(node);
    Reach all = {.numerics = {.is_quantized = IsOneOf(node, {"QuantizeLinear", "MatMulInteger"}),
                              .is_random = node.subgraphs.empty() && ir::IsRandom(node),
                              .follows_order = node.op == "TopK"}};
    const auto add = [&](const ir::Value* value) {
      const Reach& reach = reach_[value];
      all.numerics = Both(all.numerics, reach.numerics);
      if (node.op != "Shape" && node.op != "Size") all.integers.insert(reach.integers.begin(), reach.integers.end());
    };
    std::ranges::for_each(node.inputs, add);
    for (const ir::Graph* subgraph : node.subgraphs) std::ranges::for_each(subgraph->outputs, add);
    all.numerics.has_random_size |=
        all.numerics.is_random &&
        (SteersSizes(node) || IsOneOf(node, {"NonZero", "Compress", "Unique", "NonMaxSuppression", "Slice", "If"}));
    all.numerics.step = StepOf(node);
    for (const ir::Value* output : node.outputs) {
      if (output == nullptr) continue;
      Reach& reach = reach_[output] = all;
      reach.numerics.coarsest = Coarser(all.numerics.coarsest, output->type.dtype);
      if (output->type.dtype == DType::kBool || (node.op == "Gather" && IsTable(node))) reach.integers.clear();
      traits_.has_floats |= ir::IsFloating(output->type.dtype);
    }
  }

  static bool IsTable(const ir::Node& gather) { return gather.input(0)->constant.has_value(); }

  double StepOf(const ir::Node& node) {
    if (IsOneOf(node, {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice", "Gather", "Identity"})) {
      return reach_[node.input(0)].numerics.step;
    }
    if (node.op != "DequantizeLinear" || !reach_[node.input(0)].numerics.is_quantized) return 0;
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

Numerics Traits::OfWhole() const {
  Numerics all = outputs.empty() ? Numerics{.coarsest = DType::kFloat32} : Numerics{};
  for (const Numerics& output : outputs) all = Both(all, output);
  all.is_random = false;
  return all;
}

Traits TraitsOf(const ir::Model& model) {
  Traits traits = Tracker(model.main).traits();
  traits.outputs.resize(model.outputs.size() - model.added_outputs);
  for (const ir::OutputDeclaration& output : std::span(model.outputs).first(traits.outputs.size())) {
    traits.output_names.push_back(output.name);
    if (output.type.sequence) traits.lists.insert(output.name);
  }
  return traits;
}

}  // namespace tsonnx::verify
