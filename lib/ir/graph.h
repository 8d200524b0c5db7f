#pragma once

#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "lib/ir/refusal.h"
#include "lib/ir/tensor_data.h"
#include "lib/ir/type.h"

namespace tsonnx::ir {

struct Graph;
struct Node;
struct Value;

// Short lists lie inside their owners, so that a sweep reads memory in order and waits for no scattered allocation.
using ValueList = absl::InlinedVector<Value*, 4>;
using NodeList = absl::InlinedVector<Node*, 6>;

// Asks about each item once, in order, so the predicate may do work of its own.
template <typename List, typename Predicate>
void EraseIf(List& list, Predicate predicate) {
  size_t kept = 0;
  for (const auto item : list) {
    if (!predicate(item)) list[kept++] = item;
  }
  list.resize(kept);
}

// A node's output, a graph's input, or a constant. Constants belong to the model, not to a graph: every graph sees
// them, they never change, and those in use are written as initializers.
struct Value {
  int64_t serial = 0;  // creation order, unique in the model
  Node* producer = nullptr;
  Type type;
  std::optional<TensorData> constant;
  std::optional<Dims> contents;  // the elements of a small int64 or bool tensor of rank 0 or 1, if expressible
  std::string name;              // of a weight or an input of the model; the writer names all else
};

struct Attribute {
  using Payload =
      std::variant<int64_t, float, std::string, Ints, std::vector<float>, std::vector<std::string>, TensorData, Type>;

  template <typename T>
  Attribute(std::string attribute_name, T value)
      : name(std::move(attribute_name)), payload(Convert(std::move(value))) {}

  std::string name;
  Payload payload;

 private:
  template <typename T>
  static Payload Convert(T value) {
    if constexpr (std::integral<T>) {
      return static_cast<int64_t>(value);
    } else if constexpr (std::floating_point<T>) {
      return static_cast<float>(value);
    } else if constexpr (std::same_as<T, DType>) {
      return OnnxCode(value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      return std::string(std::move(value));
    } else {
      return Payload(std::move(value));
    }
  }
};
using Attributes = std::vector<Attribute>;

// Symbolics emit ONNX as this opset defines it; legalising rewrites it for the target.
inline constexpr int kModernOpset = 23;

// Stands for a None on an output of the model or of a subgraph, until a pass makes it an empty Optional.
inline constexpr std::string_view kNoneOp = "tsonnx::None";

struct Node {
  std::string op;                            // "Conv", or "domain::Op" outside the default domain
  absl::InlinedVector<Graph*, 2> subgraphs;  // the two branches of an If, or the body of a Loop
  ValueList inputs;                          // null for an omitted optional input
  ValueList outputs;
  Attributes attributes;
  OriginPtr origin;

  Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Value* output() const { return outputs.front(); }

  template <typename T>
  const T* Find(std::string_view name) const {
    for (const Attribute& attribute : attributes) {
      if (attribute.name == name) return std::get_if<T>(&attribute.payload);
    }
    return nullptr;
  }
  template <typename T>
  T Get(std::string_view name, T fallback) const {
    const T* found = Find<T>(name);
    return found != nullptr ? T(*found) : std::move(fallback);
  }
  int64_t Int(std::string_view name, int64_t fallback) const { return Get(name, fallback); }

  void Set(Attribute attribute);
  void Erase(std::string_view name);
};

// Nodes in an order in which they can run. A subgraph may use the values of the graphs around it, and any graph may
// list any value that it sees as an output, even twice: the writer adds the Identity nodes that ONNX asks for.
struct Graph {
  ValueList inputs;
  NodeList nodes;
  ValueList outputs;
};

// Visits the nodes of a graph and its subgraphs, each node after those inside it.
void ForEachNode(const Graph& graph, const std::function<void(Node&)>& visit);

bool IsRandom(const Node& node);  // whether two runs may differ; looks inside subgraphs

// How an output of the model is declared. It outlives any pass that replaces the value.
struct OutputDeclaration {
  std::string name;
  Type type;
  std::map<int64_t, std::string> axis_names;  // chosen by the user; they override the names from `type`
};

// Owns every graph, node and value. Nothing is freed or moved before the model is.
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  Value* NewValue(Type type);
  Node* NewNode() { return &nodes_.emplace_back(); }
  Graph* NewGraph() { return &graphs_.emplace_back(); }
  int64_t NewSerial() { return ++last_serial_; }
  int64_t last_serial() const { return last_serial_; }

  Graph main;
  std::vector<OutputDeclaration> outputs;                     // one for each of main.outputs
  std::vector<std::pair<Value*, TensorData>> input_defaults;  // weights that are inputs and initializers at once
  std::map<std::string, std::map<int64_t, std::string>> input_axis_labels;  // of axes that follow others, as typed
  int opset = kModernOpset;
  std::map<std::string, int> custom_opsets;  // a custom domain that is not listed has version 1
  std::map<std::string, std::string> metadata;
  std::map<std::string, TensorData> first_state;  // by the name of its input
  size_t added_outputs = 0;                       // the last so many are no part of the model's own result

 private:
  // Each kind lies in a few large blocks, in the order in which passes visit it.
  std::pmr::monotonic_buffer_resource value_memory_;
  std::pmr::monotonic_buffer_resource node_memory_;
  std::pmr::monotonic_buffer_resource graph_memory_;
  std::pmr::deque<Value> values_{&value_memory_};
  std::pmr::deque<Node> nodes_{&node_memory_};
  std::pmr::deque<Graph> graphs_{&graph_memory_};
  int64_t last_serial_ = 0;
};

}  // namespace tsonnx::ir
