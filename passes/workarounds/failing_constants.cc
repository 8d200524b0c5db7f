// If(c) { Gather(w, [9]) }  =>  If(c) { Gather(w, Where(c, [9], [9])) }

#include "passes/workarounds/failing_constants.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "lib/ir/builder.h"
#include "passes/common/control_flow.h"
#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

// The operators that reject some values of an input, which inference does not look at.
constexpr auto kCheckedInputs = std::to_array<std::pair<std::string_view, size_t>>({
    {"Gather", 1},
    {"GatherElements", 1},
    {"GatherND", 1},
    {"NegativeLogLikelihoodLoss", 1},
    {"ReverseSequence", 1},
    {"RoiAlign", 2},
    {"ScatterElements", 1},
    {"ScatterND", 1},
    {"SoftmaxCrossEntropyLoss", 1},
});

bool IsIntegerDivision(const ir::Node& node) {
  return (node.op == "Div" || node.op == "Mod") && ir::IsInteger(node.output()->type.dtype);
}

bool HasFixedElements(const ir::Value* value) {
  if (value == nullptr) return true;
  const std::optional<ir::Ints> shape = value->type.shape ? ir::Known(*value->type.shape) : std::nullopt;
  return shape && std::ranges::all_of(*shape, [](int64_t size) { return size > 0; });
}

class Deferral {
 public:
  explicit Deferral(ir::Model& model) : builder_(model) {}

  // `flag` is a bool that only the running graph knows, or null outside run-time control flow.
  void Run(ir::Graph& graph, ir::Value* flag) {
    const ir::Builder::Inside inside(builder_, graph);
    const ir::NodeList nodes = graph.nodes;
    graph.nodes.clear();
    for (ir::Node* node : nodes) {
      for (ir::Graph* subgraph : node->subgraphs) Run(*subgraph, flag != nullptr ? flag : FlagOf(*node));
      if (const std::optional<size_t> position = flag != nullptr ? InputAtRisk(*node) : std::nullopt) {
        ir::Value*& input = node->inputs[*position];
        builder_.Follow(*node);
        input = builder_.EmitTyped("Where", {flag, input, input}, {}, {input->type}).front();
      }
      if (IsFolded(*node)) folded_.insert(node);
      graph.nodes.push_back(node);
    }
  }

 private:
  bool IsConstant(const ir::Value* value) const {
    return value == nullptr || value->constant || folded_.contains(value->producer);
  }

  // Whether a runtime may compute the node as it loads the file.
  bool IsFolded(const ir::Node& node) const {
    return std::ranges::all_of(node.inputs, [&](const ir::Value* input) { return IsConstant(input); }) &&
           node.subgraphs.empty() && node.op != "DequantizeLinear" && !ir::IsRandom(node) &&
           std::ranges::all_of(node.outputs, [](const ir::Value* output) { return output->type.is_tensor(); });
  }

  ir::Value* FlagOf(const ir::Node& node) const {
    if (node.op == "Loop") return Body(node).inputs[kLoopInputs - 1];
    return IsConstant(node.input(0)) ? nullptr : node.input(0);
  }

  std::optional<size_t> InputAtRisk(const ir::Node& node) const {
    // A constant divisor is checked at loading even if the dividend is no constant.
    if (IsIntegerDivision(node) && IsConstant(node.input(1))) {
      const std::optional<ir::Ints> divisors = ConstantInts(node.input(1));
      const auto traps = [&](int64_t divisor) { return divisor == 0 || (divisor == -1 && IsFolded(node)); };
      return !divisors || std::ranges::any_of(*divisors, traps) ? std::optional<size_t>(1) : std::nullopt;
    }
    if (node.input(0) == nullptr || !IsFolded(node)) return std::nullopt;
    for (const auto& [op, position] : kCheckedInputs) {
      if (node.op == op) return position;
    }
    // Inference has vouched for the sizes only if it knew them all, and many kernels reject an empty tensor.
    const bool vouched =
        std::ranges::all_of(node.inputs, HasFixedElements) && std::ranges::all_of(node.outputs, HasFixedElements);
    return vouched ? std::nullopt : std::optional<size_t>(0);
  }

  ir::Builder builder_;
  absl::flat_hash_set<const ir::Node*> folded_;
};

}  // namespace

void DeferFailingConstants(ir::Model& model) {
  if (std::ranges::all_of(model.main.nodes, [](const ir::Node* node) { return node->subgraphs.empty(); })) return;
  Deferral(model).Run(model.main, /*flag=*/nullptr);
}

}  // namespace tsonnx::passes
