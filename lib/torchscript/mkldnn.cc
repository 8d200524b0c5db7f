#include "lib/torchscript/mkldnn.h"

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "absl/strings/strip.h"

// The optimiser writes in place only to tensors that nothing reads again, so no such write needs to be kept.

namespace tsonnx::torchscript {
namespace {

using torch::jit::Node;

bool IsMkldnnWeight(const Node& node) { return node.kind() == c10::prim::ConstantMKLDNNTensor; }

bool HoldsMkldnnWeight(const torch::jit::Block* block) {
  return std::any_of(block->nodes().begin(), block->nodes().end(), [](const Node* node) {
    return IsMkldnnWeight(*node) || std::ranges::any_of(node->blocks(), HoldsMkldnnWeight);
  });
}

void ReplaceByOperator(Node& node, const char* name, size_t kept_inputs) {
  std::vector<torch::jit::NamedValue> arguments(node.inputs().begin(), node.inputs().begin() + kept_inputs);
  for (const c10::Symbol bound : {c10::Symbol::attr("min_val"), c10::Symbol::attr("max_val")}) {
    if (node.hasAttribute(bound)) arguments.emplace_back(c10::IValue(node.f(bound)));
  }
  node.output()->replaceAllUsesWith(
      node.owningGraph()->insert(c10::Symbol::aten(name), arguments, {}, node.sourceRange()));
}

// The arithmetic that follows broadcasts by itself, once it is not in place.
void SkipBroadcast(Node& node) {
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    while (node.output(i)->hasUses()) {
      Node* user = node.output(i)->uses().front().user;
      user->replaceInputWith(node.output(i), node.input(i));
      if (std::string_view name = user->kind().toUnqualString(); absl::ConsumeSuffix(&name, "_")) {
        user->replaceWithNewSymbol(c10::Symbol::aten(std::string(name)));
        user->destroy();
      }
    }
  }
}

// Gives whether the node has been replaced.
bool ReplaceIfMkldnn(Node& node) {
  static const std::map<std::string_view, const char*> kPlainForms = {
      {"prim::MKLDNNClamp", "clamp"},         {"prim::MKLDNNHardSigmoid", "hardsigmoid"},
      {"prim::MKLDNNHardSwish", "hardswish"}, {"prim::MKLDNNHardTanh", "hardtanh"},
      {"prim::MKLDNNScalarMul", "mul"},       {"prim::MKLDNNLayerNorm", "layer_norm"}};
  const torch::jit::WithInsertPoint before_it(&node);
  const std::string_view name = absl::StripSuffix(node.kind().toQualString(), "_");
  if (kPlainForms.contains(name)) {
    ReplaceByOperator(node, kPlainForms.at(name), node.inputs().size());
  } else if (name == "prim::mkldnn_convolution") {
    const bool is_volume = torch::jit::toIValue(node.input(1)).value().toTensor().dim() == 5;
    ReplaceByOperator(node, is_volume ? "conv3d" : "conv2d", node.inputs().size());
  } else if (name == "aten::to_mkldnn" && node.input(1)->mustBeNone()) {
    ReplaceByOperator(node, "clone", 1);
  } else if (name == "prim::BroadcastMKLDNNTensors") {
    SkipBroadcast(node);
  } else if (IsMkldnnWeight(node)) {
    node.output()->replaceAllUsesWith(node.owningGraph()->insertConstant(node.t(c10::attr::value).to_dense()));
  } else {
    return false;
  }
  return true;
}

void ReplaceMkldnnIn(torch::jit::Block& block) {
  for (auto node = block.nodes().begin(); node != block.nodes().end(); ++node) {
    for (torch::jit::Block* inner : node->blocks()) ReplaceMkldnnIn(*inner);
    if (ReplaceIfMkldnn(**node)) node.destroyCurrent();
  }
}

}  // namespace

std::shared_ptr<torch::jit::Graph> WithoutMkldnn(std::shared_ptr<torch::jit::Graph> graph) {
  if (!HoldsMkldnnWeight(graph->block())) return graph;
  graph = graph->copy();
  ReplaceMkldnnIn(*graph->block());
  return graph;
}

}  // namespace tsonnx::torchscript
