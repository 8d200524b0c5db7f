#include "passes/common/flow.h"

#include <algorithm>

#include "passes/common/control_flow.h"
#include "passes/common/patterns.h"

namespace tsonnx::passes {

std::vector<const ir::Value*> InputsWhere(const ir::Model& model, InputTest test) {
  std::vector<const ir::Value*> found;
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != nullptr && test(node, i)) found.push_back(node.inputs[i]);
    }
  });
  return found;
}

Flow::Flow(const ir::Model& model, InputTest carries) {
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    if (node.op == "Loop") return AddLoop(node);
    for (const ir::Graph* branch : node.subgraphs) {
      for (size_t i = 0; i < node.outputs.size(); ++i) edges_.emplace_back(branch->outputs[i], node.outputs[i]);
    }
    if (!node.subgraphs.empty()) return;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == nullptr || !carries(node, i)) continue;
      for (const ir::Value* output : node.outputs) edges_.emplace_back(node.inputs[i], output);
    }
  });
}

void Flow::AddLoop(const ir::Node& loop) {
  const ir::Graph& body = Body(loop);
  for (size_t i = 0; i < loop.outputs.size(); ++i) edges_.emplace_back(body.outputs[kLoopOutputs + i], loop.outputs[i]);
  for (size_t i = 0; i < CarriedCount(loop); ++i) {
    const ir::Value* carried = body.inputs[kLoopInputs + i];
    edges_.emplace_back(loop.inputs[kLoopInputs + i], loop.outputs[i]);
    edges_.emplace_back(loop.inputs[kLoopInputs + i], carried);
    edges_.emplace_back(body.outputs[kLoopOutputs + i], carried);
  }
}

ValueSet Flow::Upstream(std::vector<const ir::Value*> start) const {
  std::vector<Edge> reversed = edges_;
  for (auto& [from, to] : reversed) std::swap(from, to);
  return Reach(std::move(reversed), std::move(start));
}

ValueSet Flow::Downstream(std::vector<const ir::Value*> start) const { return Reach(edges_, std::move(start)); }

ValueSet Flow::Reach(std::vector<Edge> edges, std::vector<const ir::Value*> pending) {
  std::ranges::sort(edges, {}, &Edge::first);
  ValueSet reached;
  while (!pending.empty()) {
    const ir::Value* value = pending.back();
    pending.pop_back();
    if (!reached.insert(value).second) continue;
    for (const Edge& edge : std::ranges::equal_range(edges, value, {}, &Edge::first)) pending.push_back(edge.second);
  }
  return reached;
}

const ir::Value* WeightBehind(const ir::Value* value) {
  constexpr int kLongestPreparation = 4;
  for (int step = 0; step < kLongestPreparation && value != nullptr && value->producer != nullptr; ++step) {
    const ir::Node& node = *value->producer;
    const bool scales = node.op == "Mul" && node.input(1)->constant;
    if (!scales && !OnlyMoves(node) && !IsOneOf(node, {"Cast", "DequantizeLinear"})) return nullptr;
    value = node.input(0);
  }
  return IsWeight(value) ? value : nullptr;
}

bool IsLearnedLayer(const ir::Node& node) {
  return IsOneOf(node, {"Conv", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger", "GRU", "LSTM", "RNN"}) &&
         WeightBehind(node.input(1)) != nullptr;
}

bool OnlyMoves(const ir::Node& node) {
  return IsOneOf(node,
                 {"Compress", "Concat",   "DepthToSpace", "Expand",  "Flatten",   "Gather",       "GatherElements",
                  "GatherND", "Identity", "Pad",          "Reshape", "Slice",     "SpaceToDepth", "Split",
                  "Squeeze",  "Tile",     "Transpose",    "Trilu",   "Unsqueeze", "Where"});
}

bool ReachesUnmixed(const ir::Node& node, size_t input) {
  const auto is_floating = [](const ir::Value* value) { return ir::IsFloating(value->type.dtype); };
  return is_floating(node.inputs[input]) && std::ranges::any_of(node.outputs, is_floating) && !IsLearnedLayer(node);
}

}  // namespace tsonnx::passes
