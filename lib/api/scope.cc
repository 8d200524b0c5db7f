#include "lib/api/scope.h"

#include <ATen/ATen.h>

#include "absl/functional/overload.h"
#include "lib/aten/aten_bridge.h"
#include "lib/ir/deferred.h"
#include "lib/ir/inference.h"

namespace tsonnx {
namespace {

using api::Access;

ir::TensorData Snapshot(const at::Tensor& tensor) { return aten::FromAten(tensor.detach().clone()); }

ir::Attribute ToAttribute(const std::string& name, const custom::Attribute& attribute) {
  return std::visit(absl::Overload{[&](const std::vector<double>& reals) {
                                     return ir::Attribute(name, std::vector<float>(reals.begin(), reals.end()));
                                   },
                                   [&](const at::Tensor& tensor) { return ir::Attribute(name, Snapshot(tensor)); },
                                   [&](const auto& other) { return ir::Attribute(name, other); }},
                    attribute);
}

custom::Attributes FromAttributes(const ir::Attributes& attributes) {
  custom::Attributes result;
  for (const ir::Attribute& attribute : attributes) {
    const auto set = [&](custom::Attribute value) { result[attribute.name] = std::move(value); };
    std::visit(
        absl::Overload{[&](float real) { set(double{real}); },
                       [&](const std::vector<float>& reals) { set(std::vector<double>(reals.begin(), reals.end())); },
                       [&](const ir::TensorData& data) { set(aten::ToAten(data).clone()); }, [](const ir::Type&) {},
                       [&](const auto& other) { set(other); }},
        attribute.payload);
  }
  return result;
}

}  // namespace

namespace custom {

at::ScalarType Value::dtype() const { return aten::ToAten(impl_->scope->Unwrap(*this)->type.dtype); }

std::optional<Shape> Value::shape() const {
  const std::optional<ir::Dims>& dims = impl_->scope->Unwrap(*this)->type.shape;
  if (!dims) return std::nullopt;
  Shape shape;
  for (const ir::Dim& dim : *dims) shape.push_back(dim.known());
  return shape;
}

std::optional<at::Tensor> Value::constant() const {
  const ir::Value& value = *impl_->scope->Unwrap(*this);
  if (value.constant) return aten::ToAten(*value.constant).clone();
  const ir::Node* node = value.producer;
  if (node == nullptr || !ir::IsDeferredWeight(*node)) return std::nullopt;
  const at::Tensor weight = aten::ToAten(*node->input(0)->constant);
  if (node->op == ir::kTransposedWeightOp) return weight.t().clone(at::MemoryFormat::Contiguous);
  return (weight.flatten(1) * aten::ToAten(*node->input(1)->constant).view({-1, 1})).view(weight.sizes());
}

bool Value::operator==(const Value& other) const { return impl_->scope->Unwrap(*this) == impl_->scope->Unwrap(other); }

ir::Builder& Builder::Impl::builder() const {
  ir::Require(while_called != nullptr, "a value or a builder is used after the call that it was given to");
  return *while_called;
}

Value Builder::Impl::Wrap(ir::Value* value, bool type_is_a_guess) {
  return Access::Wrap<Value>(std::make_shared<Access::ValueImpl>(shared_from_this(), value, type_is_a_guess));
}

Node Builder::Impl::Wrap(const ir::Node& node) {
  Node seen{.type = node.op, .attributes = FromAttributes(node.attributes)};
  if (node.origin != nullptr) seen.module_path = node.origin->module_path;
  for (ir::Value* input : node.inputs)
    seen.inputs.push_back(input != nullptr ? std::optional(Wrap(input)) : std::nullopt);
  for (ir::Value* output : node.outputs) seen.outputs.push_back(Wrap(output));
  return seen;
}

ir::Value* Builder::Impl::Unwrap(const Value& value) const {
  ir::Require(Access::Impl(value).scope.get() == this && while_called != nullptr,
              "a value is used outside the call that it was given to");
  ir::Value* current = Access::Impl(value).value;
  while (replaced.contains(current)) current = replaced.at(current);
  return current;
}

Value Builder::Op(std::string_view type, const Inputs& inputs, const Attributes& attributes) {
  return OpWithOutputs(1, type, inputs, attributes).front();
}

std::vector<Value> Builder::OpWithOutputs(size_t count, std::string_view type, const Inputs& inputs,
                                          const Attributes& attributes) {
  ir::Require(count > 0, "a node needs at least one output");
  ir::ValueList operands;
  for (const std::optional<Value>& input : inputs) operands.push_back(input ? impl_->Unwrap(*input) : nullptr);
  ir::Attributes converted;
  for (const auto& [name, attribute] : attributes) converted.push_back(ToAttribute(name, attribute));

  // Inference knows opset 23, where these attributes of older opsets are inputs.
  const bool is_older_form = attributes.contains("split") || (attributes.contains("axes") && inputs.size() == 1);
  const bool guessed = !ir::HasInferenceRule(type) || is_older_form;
  ir::Type guess;
  if (!operands.empty() && operands[0] != nullptr) {
    guess = {.dtype = operands[0]->type.dtype, .likely_rank = operands[0]->type.declared_rank()};
  }
  const ir::ValueList outputs =
      guessed ? impl_->builder().EmitTyped(type, operands, std::move(converted), std::vector(count, guess))
              : impl_->builder().EmitMany(type, operands, std::move(converted), count);
  std::vector<Value> results;
  results.reserve(count);
  for (ir::Value* output : outputs) results.push_back(impl_->Wrap(output, guessed));
  return results;
}

Value Builder::Constant(const at::Tensor& tensor) { return impl_->Wrap(impl_->builder().Constant(Snapshot(tensor))); }

void Builder::SetType(const Value& value, const Value& like) {
  if (Access::Impl(value).type_is_a_guess) impl_->Unwrap(value)->type = impl_->Unwrap(like)->type;
}

void Builder::SetType(const Value& value, at::ScalarType dtype, const std::optional<Shape>& shape) {
  if (!Access::Impl(value).type_is_a_guess) return;
  ir::Value* target = impl_->Unwrap(value);
  target->type.dtype = aten::FromAten(dtype);
  if (!shape) return;
  ir::Dims dims;
  for (const std::optional<int64_t>& size : *shape) {
    dims.push_back(size ? ir::Dim(*size) : impl_->builder().NewSymbol(target, std::ssize(dims), ir::kSizeBounds));
  }
  target->type.shape = std::move(dims);
}

}  // namespace custom
}  // namespace tsonnx
