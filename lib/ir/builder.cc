#include "lib/ir/builder.h"

#include <algorithm>
#include <utility>

#include "lib/ir/inference.h"

namespace tsonnx::ir {
namespace {

// Folding while building is for deciding branches and sizes; larger tensors wait for the folding pass.
constexpr int64_t kMaxEagerElements = 256;
// A larger expression costs more to carry and to compute than reading the size off the tensor.
constexpr int64_t kMaxSizeComplexity = 48;

bool IsSmall(const Type& type) {
  if (!type.is_tensor() || !type.shape) return false;
  const std::optional<int64_t> count = Product(*type.shape).known();
  return count && *count <= kMaxEagerElements;
}

// A weight is left to the folding pass too, which knows whether its name can be kept.
bool IsSmallConstant(const Value* value) {
  if (value == nullptr) return true;
  return value->constant && value->constant->numel() <= (value->name.empty() ? kMaxEagerElements : 1);
}

std::optional<TensorData> KnownContents(const Value& value) {
  if (!value.contents || !value.type.shape) return std::nullopt;
  const std::optional<Ints> elements = Known(*value.contents);
  const std::optional<Ints> shape = Known(*value.type.shape);
  if (!elements || !shape) return std::nullopt;
  return TensorData::FromInts(value.type.dtype, *shape, *elements);
}

}  // namespace

Value* Builder::Emit(std::string_view op, ValueList inputs, Attributes attributes) {
  return EmitMany(op, std::move(inputs), std::move(attributes), 1).front();
}

ValueList Builder::EmitMany(std::string_view op, ValueList inputs, Attributes attributes, size_t outputs) {
  absl::InlinedVector<Type, 1> types(outputs);
  Node& node = NewNode(op, std::move(inputs), std::move(attributes), types);
  Infer(node);
  if (auto constants = Fold(node)) return *std::move(constants);
  return Append(node);
}

ValueList Builder::EmitTyped(std::string_view op, ValueList inputs, Attributes attributes, std::vector<Type> types) {
  return Append(NewNode(op, std::move(inputs), std::move(attributes), types));
}

ValueList Builder::EmitIf(Value* condition, Graph& if_true, Graph& if_false, std::vector<Type> types) {
  Node& node = NewNode("If", {condition}, {}, types);
  node.subgraphs = {&if_true, &if_false};
  return Append(node);
}

ValueList Builder::EmitLoop(ValueList inputs, Graph& body, std::vector<Type> types) {
  Node& node = NewNode("Loop", std::move(inputs), {}, types);
  node.subgraphs = {&body};
  return Append(node);
}

Node& Builder::NewNode(std::string_view op, ValueList inputs, Attributes attributes, std::span<Type> types) {
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  Node& node = *model_.NewNode();
  node = {.op = std::string(op), .inputs = std::move(inputs), .attributes = std::move(attributes), .origin = origin()};
  for (Type& type : types) {
    node.outputs.push_back(model_.NewValue(std::move(type)));
    node.outputs.back()->producer = &node;
  }
  return node;
}

ValueList Builder::Append(Node& node) {
  for (Value* output : node.outputs) NameUnknownSizes(*output);
  graph_->nodes.push_back(&node);
  return node.outputs;
}

std::optional<ValueList> Builder::Fold(const Node& node) {
  if (node.outputs.size() == 1) {
    if (auto data = KnownContents(*node.output())) return ValueList{Constant(*std::move(data))};
  }
  const bool foldable = evaluator_ && node.op != "DequantizeLinear" &&
                        std::ranges::all_of(node.inputs, IsSmallConstant) &&
                        std::ranges::all_of(node.outputs, IsSmall, &Value::type) && !IsRandom(node);
  if (!foldable) return std::nullopt;
  auto results = evaluator_(node);
  if (!results) return std::nullopt;
  ValueList constants;
  for (TensorData& data : *results) constants.push_back(Constant(std::move(data)));
  return constants;
}

void Builder::NameUnknownSizes(Value& value) {
  if (!value.type.is_tensor() || !value.type.shape) return;
  Dims& shape = *value.type.shape;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    if (size.is_unknown() || size.complexity() > kMaxSizeComplexity) size = NewSymbol(&value, axis, kSizeBounds);
  }
}

Value* Builder::NewConstant(TensorData data) {
  Value* value = model_.NewValue(Type::Tensor(data.dtype(), ToDims(data.shape())));
  const bool countable = data.dtype() == DType::kInt64 || data.dtype() == DType::kBool;
  if (countable && data.shape().size() <= 1 && data.numel() <= kMaxContents) value->contents = ToDims(data.ToInts());
  value->constant = std::move(data);
  return value;
}

Value* Builder::Constant(TensorData data) {
  if (data.numel() > kMaxEagerElements) return NewConstant(std::move(data));
  Value*& shared = small_constants_[data];
  if (shared == nullptr) shared = NewConstant(std::move(data));
  return shared;
}

Value* Builder::Weight(TensorData data, std::string name) {
  Value* value = NewConstant(std::move(data));
  value->name = std::move(name);
  return value;
}

Value* Builder::Int(int64_t value) { return Constant(TensorData::FromInts(DType::kInt64, {}, {&value, 1})); }

Value* Builder::IntList(const Ints& values) {
  return Constant(TensorData::FromInts(DType::kInt64, {std::ssize(values)}, values));
}

Value* Builder::Number(double value, DType dtype) { return Constant(TensorData::FromDoubles(dtype, {}, {&value, 1})); }

Value* Builder::Input(Graph& graph, Type type, std::string name) {
  Value* value = model_.NewValue(std::move(type));
  value->name = std::move(name);
  NameUnknownSizes(*value);
  graph.inputs.push_back(value);
  return value;
}

Dim Builder::NewSymbol(Value* source, std::optional<int64_t> axis, Bounds bounds) {
  return Dim(Symbol{.id = model_.NewSerial(), .bounds = bounds, .source = source, .axis = axis});
}

}  // namespace tsonnx::ir
