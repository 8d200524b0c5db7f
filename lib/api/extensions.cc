#include "lib/api/extensions.h"

#include <torch/csrc/jit/runtime/operator.h>

#include "absl/functional/overload.h"
#include "absl/strings/match.h"
#include "lib/api/access.h"
#include "lib/api/written_arguments.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/errors.h"
#include "lib/aten/evaluate.h"
#include "lib/aten/schemas.h"
#include "lib/ir/inference.h"
#include "lib/lowering/context.h"
#include "lib/lowering/ops.h"
#include "passes/common/rewrite.h"

namespace tsonnx {

using api::Access;

// What one call of the user's code may use.
struct custom::Builder::Impl : std::enable_shared_from_this<Impl> {
  Value Wrap(ir::Value* value, bool type_is_a_guess = false);

  ir::Builder& builder() const {
    ir::Require(while_called != nullptr, "a value or a builder is used after the call that it was given to");
    return *while_called;
  }

  ir::Value* Unwrap(const Value& value) const;

  ir::Builder* while_called = nullptr;
};

struct custom::Value::Impl {
  ir::Value& value() const {
    scope->builder();
    return *unchecked;
  }

  std::shared_ptr<const Access::BuilderImpl> scope;
  ir::Value* unchecked;
  bool type_is_a_guess = false;
};

custom::Value custom::Builder::Impl::Wrap(ir::Value* value, bool type_is_a_guess) {
  return Access::Wrap<Value>(std::make_shared<Access::ValueImpl>(shared_from_this(), value, type_is_a_guess));
}

ir::Value* custom::Builder::Impl::Unwrap(const Value& value) const {
  ir::Require(Access::Impl(value).scope.get() == this, "a value is used outside the call that it was given to");
  return &Access::Impl(value).value();
}

namespace {

// Lends the builder to the user's code for as long as it lives.
class Loan {
 public:
  explicit Loan(ir::Builder& builder) { scope_->while_called = &builder; }
  ~Loan() { scope_->while_called = nullptr; }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  Access::BuilderImpl& scope() const { return *scope_; }

 private:
  std::shared_ptr<Access::BuilderImpl> scope_ = std::make_shared<Access::BuilderImpl>();
};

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

custom::Argument FromScalar(lowering::Context& context, const lowering::Scalar& scalar, Access::BuilderImpl& scope) {
  if (scalar.is_complex() || !scalar.known()) return scope.Wrap(scalar.ToTensor(context, scalar.dtype()).value());
  if (scalar.is_int()) return *scalar.ToDim().known();
  return scalar.is_bool() ? custom::Argument(*scalar.known() != 0) : custom::Argument(*scalar.known());
}

custom::Argument FromList(lowering::Call& call, size_t position, Access::BuilderImpl& scope) {
  const std::string& name = call.schema().arguments[position].name;
  const lowering::Values& items = *call.value(position).children();
  if (!items.empty() && items.front().is<lowering::Tensor>()) {
    std::vector<custom::Value> values;
    for (const lowering::Tensor& tensor : call.tensors(name)) values.push_back(scope.Wrap(tensor.value()));
    return values;
  }
  if (!items.empty() && items.front().as<lowering::Scalar>().is_float()) return call.reals(name);
  const ir::Dims dims = call.dims(name);
  if (const std::optional<ir::Ints> known = ir::Known(dims)) return *known;
  return scope.Wrap(lowering::IntsTensor(call, dims).value());
}

custom::Argument FromArgument(lowering::Call& call, size_t position, Access::BuilderImpl& scope) {
  const lowering::Value& value = call.value(position);
  if (value.is<lowering::None>()) return {};
  if (const auto* tensor = value.get_if<lowering::Tensor>()) return scope.Wrap(tensor->value());
  if (const auto* scalar = value.get_if<lowering::Scalar>()) return FromScalar(call, *scalar, scope);
  if (const auto* device = value.get_if<lowering::Device>()) return device->type;
  if (value.is<lowering::List>()) return FromList(call, position, scope);
  return value.as<std::string>();
}

// Whatever the user's code throws is a refusal of the operator at hand.
template <typename Callback, typename Subject>
std::vector<custom::Value> Invoke(const Callback& callback, Access::BuilderImpl& scope, const Subject& subject) {
  auto builder = Access::Wrap<custom::Builder>(scope.shared_from_this());
  try {
    return callback(builder, subject);
  } catch (const ir::Refusal&) {
    throw;
  } catch (const std::exception& exception) {
    ir::Refuse(aten::Summarize(exception));
  }
}

// All that the symbolic gives, as a Tuple.
lowering::Value AllResults(const custom::Symbolic& symbolic, lowering::Call& call) {
  const Loan loan(call.context().builder());
  Access::BuilderImpl& scope = loan.scope();
  std::vector<custom::Argument> arguments;
  for (size_t i = 0; i < call.size(); ++i) arguments.push_back(FromArgument(call, i, scope));
  lowering::Tuple results;
  for (const custom::Value& result : Invoke(symbolic, scope, arguments)) {
    results.items.emplace_back(lowering::Tensor(call, scope.Unwrap(result)));
  }
  return results;
}

lowering::Value AsList(const lowering::Symbolic& all_results, lowering::Call& call) {
  return lowering::List{all_results(call).as<lowering::Tuple>().items};
}

lowering::Value AsDeclared(const lowering::Symbolic& all_results, lowering::Call& call) {
  const lowering::Value all = all_results(call);
  const lowering::Values& results = *all.children();
  ir::Require(results.size() == call.schema().returns, "its custom symbolic gave ", results.size(), " results, not ",
              call.schema().returns);
  return results.size() == 1 ? results.front() : all;
}

api::ReturnedArguments FindReturnedArguments(const c10::FunctionSchema& schema) {
  api::ReturnedArguments returned;
  for (const c10::Argument& result : schema.returns()) {
    const auto found = std::ranges::find_if(schema.arguments(), [&](const c10::Argument& argument) {
      return aten::IsWritten(argument) && aten::IsWritten(result) &&
             argument.alias_info()->beforeSets() == result.alias_info()->beforeSets();
    });
    returned.emplace_back();
    if (found != schema.arguments().end()) returned.back() = found - schema.arguments().begin();
  }
  return returned;
}

void Register(lowering::Registry& registry, const c10::FunctionSchema& schema, const custom::Symbolic& symbolic) {
  const std::string key = c10::toString(schema.operator_name());
  const bool returns_list = schema.returns().size() == 1 && schema.returns()[0].type()->cast<c10::ListType>();
  const lowering::Symbolic all_results = std::bind_front(AllResults, std::cref(symbolic));
  const api::ReturnedArguments returned = FindReturnedArguments(schema);
  const int64_t written = std::ranges::count_if(schema.arguments(), aten::IsWritten);
  const bool is_in_place = written == 1 && returned == api::ReturnedArguments{size_t{0}};
  if (written == 0 || is_in_place) {
    lowering::Registration& entry = registry.Add(key, std::bind_front(returns_list ? AsList : AsDeclared, all_results));
    const auto is_alias = [](const c10::Argument& result) { return result.alias_info() != nullptr; };
    if (std::ranges::any_of(schema.returns(), is_alias)) entry.MayAlias();
    return;
  }
  // Where a list ends cannot be told, so no written values can follow it.
  const auto list_alone = [=](lowering::Call& call) { return lowering::Tuple{{AsList(all_results, call)}}; };
  registry.Add(key, api::WritingArguments(returns_list ? list_alone : all_results, returned)).OnHeap();
}

}  // namespace

namespace custom {

at::ScalarType Value::dtype() const { return aten::ToAten(impl_->value().type.dtype); }

std::optional<Shape> Value::shape() const {
  const std::optional<ir::Dims>& dims = impl_->value().type.shape;
  if (!dims) return std::nullopt;
  Shape shape;
  for (const ir::Dim& dim : *dims) shape.push_back(dim.known());
  return shape;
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

  const bool guessed = !ir::HasInferenceRule(type);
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

namespace api {

void RegisterCustomSymbolics(lowering::Registry& registry, const std::map<std::string, custom::Symbolic>& symbolics) {
  for (const auto& [wanted, symbolic] : symbolics) {  // in order, so an overload's own entry comes last and wins
    ir::Require(absl::StrContains(wanted, "::"), "a custom symbolic is for '", wanted, "', which lacks a namespace");
    const std::string name = wanted.substr(0, wanted.find('.'));
    const auto overloads = torch::jit::getAllOperatorsFor(c10::Symbol::fromQualString(name));
    const bool has_functional_form =
        std::ranges::any_of(overloads, [](const auto& op) { return !op->schema().is_mutable(); });
    bool exists = false;
    for (const auto& op : overloads) {
      const c10::FunctionSchema& schema = op->schema();
      if (wanted != name && wanted != c10::toString(schema.operator_name())) continue;
      exists = true;
      // The dispatcher derives such an out= form, so the symbolic never sees `out`.
      const bool is_derived =
          wanted == name && has_functional_form && std::ranges::any_of(schema.arguments(), &c10::Argument::is_out);
      if (!is_derived) Register(registry, schema, symbolic);
    }
    ir::Require(exists, "a custom symbolic is for '", wanted, "', but libtorch has no such operator");
  }
}

void RunCustomPass(ir::Model& model, const custom::Pass& pass) {
  const auto rule = [&](ir::Node& node, ir::Builder& builder) -> passes::Replacement {
    const Loan loan(builder);
    Access::BuilderImpl& scope = loan.scope();
    custom::Node seen{.type = node.op, .attributes = FromAttributes(node.attributes)};
    if (node.origin != nullptr) seen.module_path = node.origin->module_path;
    for (ir::Value* input : node.inputs) {
      seen.inputs.push_back(input != nullptr ? std::optional(scope.Wrap(input)) : std::nullopt);
    }
    const std::vector<custom::Value> results = Invoke(pass, scope, seen);
    if (results.empty()) return std::nullopt;
    ir::Require(results.size() == node.outputs.size(), "a custom pass gave ", results.size(), " values for the ",
                node.outputs.size(), " outputs of ", node.op);
    ir::ValueList replacement;
    for (size_t i = 0; i < results.size(); ++i) {
      if (Access::Impl(results[i]).type_is_a_guess) scope.Unwrap(results[i])->type = node.outputs[i]->type;
      replacement.push_back(scope.Unwrap(results[i]));
    }
    return replacement;
  };
  passes::Rewrite(model, rule, aten::Evaluate);
}

}  // namespace api
}  // namespace tsonnx
