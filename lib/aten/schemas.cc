#include "lib/aten/schemas.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>

namespace tsonnx::aten {
namespace {

bool IsOut(const c10::Argument& argument) { return IsWritten(argument) && argument.kwarg_only(); }

c10::TypeKind KindWithoutOptional(const c10::Argument& argument) {
  const auto optional = argument.type()->cast<c10::OptionalType>();
  return (optional ? optional->getElementType() : argument.type())->kind();
}

// "aten::add_" and "aten::__iand__" without their mark of working in place.
std::string FunctionalName(std::string name, bool in_place) {
  if (!in_place) return name;
  if (const size_t dunder = name.find("::__i"); dunder != std::string::npos) return name.erase(dunder + 4, 1);
  if (name.ends_with('_')) name.pop_back();
  return name;
}

// Overload names do not correspond (pow_.Scalar, pow.Tensor_Scalar), so the twin is found by its argument types.
const c10::FunctionSchema* FindFunctionalTwin(const c10::FunctionSchema& schema) {
  const auto& arguments = schema.arguments();
  if (std::ranges::none_of(arguments, IsWritten)) return nullptr;
  const auto inputs = static_cast<size_t>(std::ranges::count_if(arguments, std::not_fn(IsOut)));
  // A twin's results stand for the out= arguments, or else for the first, and say nothing of any other write.
  const size_t first_unexplained = inputs == arguments.size() ? 1 : 0;
  if (std::any_of(arguments.begin() + first_unexplained, arguments.begin() + inputs, IsWritten)) return nullptr;
  const auto name = c10::Symbol::fromQualString(FunctionalName(schema.name(), inputs == arguments.size()));

  const c10::FunctionSchema* best = nullptr;
  for (const auto& candidate : torch::jit::getAllOperatorsFor(name)) {
    const auto& own = candidate->schema().arguments();
    if (own.size() < inputs || std::ranges::any_of(own, IsWritten)) continue;
    bool fits = true;
    for (size_t i = 0; i < own.size() && fits; ++i) {
      fits = i < inputs ? arguments[i].type()->isSubtypeOf(*own[i].type()) &&
                              KindWithoutOptional(arguments[i]) == KindWithoutOptional(own[i])
                        : own[i].default_value().has_value();
    }
    if (fits && (best == nullptr || own.size() < best->arguments().size())) best = &candidate->schema();
  }
  return best;
}

}  // namespace

bool IsWritten(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

std::vector<std::string> FieldNames(const c10::Type& type) {
  std::vector<std::string> names;
  if (const auto* tuple = type.castRaw<c10::TupleType>(); tuple != nullptr && tuple->schema()) {
    for (const c10::Argument& field : tuple->schema()->arguments()) names.push_back(field.name());
  }
  return names;
}

std::optional<lowering::Value> ToStaticValue(const c10::IValue& value) {
  if (value.isNone()) return lowering::None{};
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  if (value.isComplexDouble()) return lowering::Scalar(std::complex<double>(value.toComplexDouble()));
  if (value.isString()) return value.toStringRef();
  if (value.isDevice()) return lowering::Device{c10::DeviceTypeName(value.toDevice().type(), /*lower_case=*/true)};
  if (!value.isList()) return std::nullopt;
  lowering::List list;
  for (const c10::IValue& item : value.toListRef()) {
    std::optional<lowering::Value> converted = ToStaticValue(item);
    if (!converted) return std::nullopt;
    list.items.push_back(*std::move(converted));
  }
  return list;
}

const lowering::Schema& SchemaTable::Translate(const c10::FunctionSchema& schema) {
  const auto [entry, is_new] = translated_.try_emplace(&schema);
  lowering::Schema& result = entry->second;
  if (!is_new) return result;

  result = {.name = schema.name(), .overload = schema.overload_name(), .returns = schema.returns().size()};
  for (const c10::Argument& argument : schema.arguments()) {
    result.takes_tensor |= KindWithoutOptional(argument) == c10::TypeKind::TensorType;
    result.arguments.push_back(
        {.name = argument.name(),
         .default_value = argument.default_value() ? ToStaticValue(*argument.default_value()) : std::nullopt,
         .is_written = IsWritten(argument),
         .is_out = IsOut(argument)});
  }
  if (!schema.arguments().empty() && !schema.returns().empty()) {
    const c10::Argument& first = schema.arguments().front();
    result.returns_alias =
        first.alias_info() != nullptr && !IsWritten(first) && schema.returns().front().alias_info() != nullptr;
  }
  if (const c10::FunctionSchema* twin = FindFunctionalTwin(schema)) result.functional = &Translate(*twin);
  return result;
}

}  // namespace tsonnx::aten
