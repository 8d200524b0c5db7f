#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/graph.h"

namespace tsonnx::ir {

// Computes the outputs of a node whose inputs are all constant, or gives nothing if it cannot.
using Evaluator = std::function<std::optional<std::vector<TensorData>>(const Node&)>;

// Appends nodes to a graph and infers their types. What is small and known is never emitted: the caller gets a
// constant instead.
class Builder {
 public:
  explicit Builder(Model& model, Evaluator evaluator = {}) : model_(model), evaluator_(std::move(evaluator)) {}

  Model& model() const { return model_; }

  Value* Emit(std::string_view op, ValueList inputs, Attributes attributes = {});
  ValueList EmitMany(std::string_view op, ValueList inputs, Attributes attributes, size_t outputs);
  // Takes the caller's word for the types, and neither infers nor folds.
  ValueList EmitTyped(std::string_view op, ValueList inputs, Attributes attributes, std::vector<Type> types);
  ValueList EmitIf(Value* condition, Graph& if_true, Graph& if_false, std::vector<Type> types);
  ValueList EmitLoop(ValueList inputs, Graph& body, std::vector<Type> types);

  // Equal small constants are one value.
  Value* Constant(TensorData data);
  Value* Weight(TensorData data, std::string name);
  Value* Int(int64_t value);                                     // int64[]
  Value* IntList(const Ints& values);                            // int64[n]
  Value* Number(double value, DType dtype);                      // dtype[]
  Value* Input(Graph& graph, Type type, std::string name = "");  // appended to the graph's inputs

  // A size of `source`, or without an axis its one element, as a new symbol.
  Dim NewSymbol(Value* source, std::optional<int64_t> axis, Bounds bounds);

  // New nodes carry this origin.
  const OriginPtr& origin() const { return followed_ != nullptr ? followed_->origin : origin_; }
  void set_origin(OriginPtr origin) {
    origin_ = std::move(origin);
    followed_ = nullptr;
  }
  // Like set_origin(node.origin), but for a sweep over every node: it does not touch the origin's count.
  void Follow(const Node& node) { followed_ = &node; }

  Graph& graph() const { return *graph_; }

  // New nodes go to another graph while this lives.
  class Inside {
   public:
    Inside(Builder& builder, Graph& graph) : builder_(builder), outer_(std::exchange(builder.graph_, &graph)) {}
    ~Inside() { builder_.graph_ = outer_; }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;

   private:
    Builder& builder_;
    Graph* outer_;
  };

 private:
  Node& NewNode(std::string_view op, ValueList inputs, Attributes attributes, std::span<Type> types);
  ValueList Append(Node& node);
  std::optional<ValueList> Fold(const Node& node);
  Value* NewConstant(TensorData data);
  void NameUnknownSizes(Value& value);

  Model& model_;
  Evaluator evaluator_;
  Graph* graph_ = &model_.main;
  OriginPtr origin_;
  const Node* followed_ = nullptr;
  absl::flat_hash_map<TensorData, Value*> small_constants_;
};

}  // namespace tsonnx::ir
