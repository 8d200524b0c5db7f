#include "lib/ir/graph.h"

#include <algorithm>

namespace tsonnx::ir {

void Node::Set(Attribute attribute) {
  Erase(attribute.name);
  attributes.push_back(std::move(attribute));
}

void Node::Erase(std::string_view name) {
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
}

void ForEachNode(const Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node* node : graph.nodes) {
    for (const Graph* subgraph : node->subgraphs) ForEachNode(*subgraph, visit);
    visit(*node);
  }
}

bool IsRandom(const Node& node) {
  if (node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial" || node.op == "Dropout") {
    return true;
  }
  return std::ranges::any_of(node.subgraphs, [](const Graph* graph) {
    return std::ranges::any_of(graph->nodes, [](const Node* inner) { return IsRandom(*inner); });
  });
}

Value* Model::NewValue(Type type) {
  return &values_.emplace_back(Value{.serial = NewSerial(), .type = std::move(type)});
}

}  // namespace tsonnx::ir
