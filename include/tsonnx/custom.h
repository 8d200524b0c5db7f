#pragma once

#include <ATen/core/Tensor.h>
#include <tsonnx/visibility.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// Your own symbolics and passes. Both speak ONNX as opset 23 defines it, whatever the target opset is.
// Values and builders are valid only during the call that they are given to; any later use throws.

namespace tsonnx::custom {

using Shape = std::vector<std::optional<int64_t>>;  // none for a size that is known only at run time

// A tensor in the ONNX graph.
class TSONNX_API Value {
 public:
  at::ScalarType dtype() const;
  std::optional<Shape> shape() const;          // none if the rank is unknown
  std::optional<at::Tensor> constant() const;  // a copy, if it is a weight or another constant
  bool operator==(const Value& other) const;

 private:
  friend struct api::Access;
  struct Impl;
  explicit Value(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
                               std::vector<std::string>, at::Tensor>;
using Attributes = std::map<std::string, Attribute>;
using Inputs = std::vector<std::optional<Value>>;  // none for an optional input that is left out

class TSONNX_API Builder {
 public:
  // `type` is "Relu", or "my.domain::Thing". The outputs of an operator that tsonnx cannot infer have the dtype of its
  // first input and an unknown rank, until SetType says better.
  Value Op(std::string_view type, const Inputs& inputs, const Attributes& attributes = {});
  std::vector<Value> OpWithOutputs(size_t count, std::string_view type, const Inputs& inputs,
                                   const Attributes& attributes = {});
  Value Constant(const at::Tensor& tensor);

  // The export takes your word for these. They leave a type that tsonnx inferred as it is.
  void SetType(const Value& value, const Value& like);
  void SetType(const Value& value, at::ScalarType dtype, const std::optional<Shape>& shape);

 private:
  friend struct api::Access;
  struct Impl;
  explicit Builder(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

// An argument of a TorchScript operator; monostate is None. A number or a list of numbers that is known only at run
// time comes as a Value.
using Argument = std::variant<std::monostate, Value, bool, int64_t, double, std::string, std::vector<int64_t>,
                              std::vector<double>, std::vector<Value>>;

// Gives an operator's results from its arguments, in the schema's order. To refuse, throw a std::exception.
using Symbolic = std::function<std::vector<Value>(Builder&, const std::vector<Argument>&)>;

struct Node {
  std::string type;
  Inputs inputs;
  Attributes attributes;  // all but subgraphs and types
  std::string module_path;
  std::vector<Value> outputs;
};

// Sees each node in turn, before tsonnx's own passes. Gives the values that replace its outputs, or none to keep it.
using Pass = std::function<std::vector<Value>(Builder&, const Node&)>;

}  // namespace tsonnx::custom
