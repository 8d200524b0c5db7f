#include "passes/common/patterns.h"

#include <algorithm>

namespace tsonnx::passes {

ir::Node* ProducedBy(const ir::Value* value, std::string_view op) {
  return value != nullptr && value->producer != nullptr && value->producer->op == op ? value->producer : nullptr;
}

std::optional<ir::Ints> ConstantInts(const ir::Value* value) {
  if (value == nullptr || !value->constant) return std::nullopt;
  return value->constant->ToInts();
}

std::optional<double> ConstantScalar(const ir::Value* value) {
  if (value == nullptr || !value->constant || value->constant->numel() != 1) return std::nullopt;
  return value->constant->DoubleAt(0);
}

bool IsFilledWith(const ir::Value* value, double number) {
  if (value == nullptr || !value->constant) return false;
  for (int64_t i = 0, count = value->constant->numel(); i < count; ++i) {
    if (value->constant->DoubleAt(i) != number) return false;
  }
  return true;
}

bool IsWeight(const ir::Value* value) { return value != nullptr && value->constant && !value->name.empty(); }

bool HasRank(const ir::Value* value, size_t rank) {
  return value != nullptr && value->type.shape && value->type.shape->size() == rank;
}

bool HaveSameShape(const ir::Value* a, const ir::Value* b) {
  return a != nullptr && b != nullptr && a->type.shape && a->type.shape == b->type.shape;
}

bool IsOneOf(const ir::Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, node.op) != ops.end();
}

bool IsComparison(const ir::Node& node) {
  return IsOneOf(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
}

bool IsRecurrent(const ir::Node& node) { return IsOneOf(node, {"GRU", "LSTM", "RNN"}); }

bool AnyNode(const ir::Model& model, bool (*test)(const ir::Node&)) {
  bool found = false;
  ir::ForEachNode(model.main, [&](const ir::Node& node) { found = found || test(node); });
  return found;
}

void Become(ir::Node& node, std::string_view op, ir::ValueList inputs, ir::Attributes attributes) {
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  node.op = op;
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
}

void Absorb(ir::Node& node, const ir::Node& producer, ir::ValueList inputs) {
  Become(node, producer.op, std::move(inputs), producer.attributes);
  node.origin = producer.origin;
}

}  // namespace tsonnx::passes
