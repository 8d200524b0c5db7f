#include "lib/api/extensions.h"

#include <torch/csrc/jit/runtime/operator.h>

#include "absl/strings/match.h"
#include "lib/api/scope.h"
#include "lib/api/written_arguments.h"
#include "lib/aten/schemas.h"
#include "lib/lowering/context.h"
#include "lib/lowering/ops.h"

namespace tsonnx {

namespace {

custom::Argument FromScalar(lowering::Context& context, const lowering::Scalar& scalar, api::Scope& scope) {
  if (scalar.is_complex() || !scalar.known()) return scope.Wrap(scalar.ToTensor(context, scalar.dtype()).value());
  if (scalar.is_int()) return *scalar.ToDim().known();
  return scalar.is_bool() ? custom::Argument(*scalar.known() != 0) : custom::Argument(*scalar.known());
}

custom::Argument FromList(lowering::Call& call, size_t position, api::Scope& scope) {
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

custom::Argument FromArgument(lowering::Call& call, size_t position, api::Scope& scope) {
  const lowering::Value& value = call.value(position);
  if (value.is<lowering::None>()) return {};
  if (const auto* tensor = value.get_if<lowering::Tensor>()) return scope.Wrap(tensor->value());
  if (const auto* scalar = value.get_if<lowering::Scalar>()) return FromScalar(call, *scalar, scope);
  if (const auto* device = value.get_if<lowering::Device>()) return device->type;
  if (value.is<lowering::List>()) return FromList(call, position, scope);
  return value.as<std::string>();
}

// All that the symbolic gives, as a Tuple.
lowering::Value AllResults(const custom::Symbolic& symbolic, lowering::Call& call) {
  return api::WithScope(call.context().builder(), [&](api::Scope& scope) {
    std::vector<custom::Argument> arguments;
    for (size_t i = 0; i < call.size(); ++i) arguments.push_back(FromArgument(call, i, scope));
    custom::Builder builder = scope.AsPublic();
    lowering::Tuple results;
    for (const custom::Value& result : api::AsRefusal([&] { return symbolic(builder, arguments); })) {
      results.items.emplace_back(lowering::Tensor(call, scope.Unwrap(result)));
    }
    return results;
  });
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

}  // namespace api
}  // namespace tsonnx
