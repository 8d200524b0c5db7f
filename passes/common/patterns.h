#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// The questions that rules ask of a graph. Each takes a null value, and answers no.

ir::Node* ProducedBy(const ir::Value* value, std::string_view op);

std::optional<ir::Ints> ConstantInts(const ir::Value* value);
std::optional<double> ConstantScalar(const ir::Value* value);  // of one element, whatever its rank
bool IsFilledWith(const ir::Value* value, double number);

bool IsWeight(const ir::Value* value);  // a constant that the user knows by name
bool HasRank(const ir::Value* value, size_t rank);
bool HaveSameShape(const ir::Value* a, const ir::Value* b);  // provably

bool IsOneOf(const ir::Node& node, std::initializer_list<std::string_view> ops);
bool IsComparison(const ir::Node& node);
bool IsRecurrent(const ir::Node& node);
bool AnyNode(const ir::Model& model, bool (*test)(const ir::Node&));  // in subgraphs too

// The two inputs of a commutative node, either way round.
inline std::array<std::pair<ir::Value*, ir::Value*>, 2> EitherOrder(const ir::Node& node) {
  return {{{node.input(0), node.input(1)}, {node.input(1), node.input(0)}}};
}

// Makes the node compute the same outputs in another way. They keep all that is known about them.
void Become(ir::Node& node, std::string_view op, ir::ValueList inputs, ir::Attributes attributes = {});

// The same, where the node takes over the work of `producer` with other inputs.
void Absorb(ir::Node& node, const ir::Node& producer, ir::ValueList inputs);

}  // namespace tsonnx::passes
