#include "lib/program/arguments.h"

#include <ATen/core/class_type.h>

#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/aten/schemas.h"
#include "lib/program/input_spec.h"
#include "lib/program/narrowing.h"

namespace tsonnx::program {
namespace {

using ir::DType;
using lowering::Argument;
using Kind = Argument::Kind;

lowering::Value Plain(const c10::IValue& value) {
  std::optional<lowering::Value> plain = aten::ToStaticValue(value);
  if (!plain) ir::Refuse("a value of type ", value.type()->repr_str(), " cannot be an input");
  return *std::move(plain);
}

Argument FromTensor(const at::Tensor& tensor, bool constant) {
  ir::Require(tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_nested(),
              "only a dense tensor can be an input");
  Argument argument{.kind = constant ? Kind::kWeight : Kind::kTensor,
                    .dtype = aten::FromAten(tensor.scalar_type()),
                    .contiguous = tensor.is_contiguous()};
  for (const int64_t size : tensor.sizes()) argument.axes.push_back({.size = size});
  if (constant) argument.weight = aten::FromAten(tensor);
  return argument;
}

Argument FromValue(const c10::IValue& value, bool constant) {
  if (value.isTensor()) return FromTensor(value.toTensor(), constant);
  if (IsContainer(value)) {
    Argument container{.kind = value.isTuple() ? Kind::kTuple : Kind::kList};
    for (const c10::IValue& item : Items(value)) container.items.push_back(FromValue(item, constant));
    if (value.isGenericDict()) {
      container.kind = Kind::kDict;
      for (const auto& entry : value.toGenericDict()) container.keys.push_back(Plain(entry.key()));
    } else if (value.isObject()) {
      container.kind = Kind::kDict;
      for (const auto& field : value.toObjectRef().type()->getAttributes())
        container.keys.emplace_back(field.getName());
    }
    return container;
  }
  Argument argument{.constant = Plain(value)};
  if (value.isBool() || value.isInt() || value.isDouble()) {
    argument.kind = constant ? Kind::kConstant : Kind::kNumber;
    argument.dtype = argument.constant.as<lowering::Scalar>().dtype();
  }
  return argument;
}

bool IsNumber(const Argument& argument) {
  return argument.kind == Kind::kNumber || argument.constant.is<lowering::Scalar>();
}

// Python lets an int stand for a float, and TorchScript a 0-d tensor for a number.
bool ConformNumber(Argument& argument, DType dtype) {
  if (argument.kind == Kind::kTensor && argument.axes.empty() && !argument.optional) {
    argument.kind = Kind::kNumber;
  } else if (!IsNumber(argument) || (argument.dtype == DType::kFloat64 && dtype != DType::kFloat64)) {
    return false;
  }
  argument.dtype = dtype;
  if (const auto* number = argument.constant.get_if<lowering::Scalar>();
      number != nullptr && number->dtype() != dtype) {
    const double value = number->known().value_or(0);
    argument.constant = dtype == DType::kFloat64 ? lowering::Value(value) : static_cast<int64_t>(value);
    if (dtype == DType::kBool) argument.constant = value != 0;
  }
  return true;
}

bool Conform(Argument& argument, const c10::TypePtr& declared);

bool ConformItems(Argument& argument, const c10::TypePtr& type) {
  for (size_t i = 0; i < argument.items.size(); ++i) {
    if (!Conform(argument.items[i], ItemType(type, i))) return false;
  }
  return true;
}

// An instance is given as a dict of its fields, in any order.
bool ConformFields(Argument& argument, const c10::ClassTypePtr& type) {
  if (argument.kind != Kind::kDict || argument.keys.size() != type->numAttributes()) return false;
  for (size_t i = 0; i < argument.keys.size(); ++i) {
    const lowering::Value name = type->getAttributeName(i);
    const auto key = std::ranges::find_if(argument.keys, [&](const auto& given) { return Identical(given, name); });
    if (key == argument.keys.end()) return false;
    std::swap(argument.items[i], argument.items[key - argument.keys.begin()]);
    std::swap(argument.keys[i], *key);
  }
  return ConformItems(argument, type);
}

bool Conform(Argument& argument, const c10::TypePtr& declared) {
  const c10::TypePtr type = WithoutOptional(declared);
  const bool is_none = argument.kind == Kind::kConstant && argument.constant.is<lowering::None>();
  if ((is_none || argument.optional) && !c10::NoneType::get()->isSubtypeOf(*declared)) return false;
  if (is_none) return true;
  if (const c10::ClassTypePtr script_class = AsScriptClass(type)) return ConformFields(argument, script_class);
  const bool is_row = argument.kind == Kind::kTuple || argument.kind == Kind::kList;
  switch (type->kind()) {
    case c10::TypeKind::TensorType:
      return argument.kind == Kind::kTensor || argument.kind == Kind::kWeight;
    case c10::TypeKind::IntType:
      return ConformNumber(argument, DType::kInt64);
    case c10::TypeKind::FloatType:
      return ConformNumber(argument, DType::kFloat64);
    case c10::TypeKind::BoolType:
      return ConformNumber(argument, DType::kBool);
    case c10::TypeKind::StringType:
      return argument.constant.is<std::string>();
    case c10::TypeKind::TupleType:
      argument.kind = Kind::kTuple;
      return is_row && argument.items.size() == type->containedTypeSize() && ConformItems(argument, type);
    case c10::TypeKind::ListType:
      if (argument.kind == Kind::kSequence) return type->containedType(0)->kind() == c10::TypeKind::TensorType;
      argument.kind = Kind::kList;
      return is_row && ConformItems(argument, type);
    case c10::TypeKind::DictType:
      return argument.kind == Kind::kDict && ConformItems(argument, type);
    default:
      return true;
  }
}

void RequireInputCount(const std::vector<Parameter>& parameters, size_t given) {
  const auto lacks_default = [](const Parameter& parameter) { return !parameter.default_value; };
  if (given <= parameters.size() && std::none_of(parameters.begin() + given, parameters.end(), lacks_default)) return;
  ir::RefuseWithHint(absl::StrCat("the model takes ", ToString(parameters), ", but ", given,
                                  given == 1 ? " input was given" : " inputs were given"),
                     "give one input for each argument, in order; `tsonnx inspect` prints a line to start from");
}

Argument Declare(const Given& given, const Parameter& parameter) {
  Argument argument = given.kind == Given::Kind::kSpec ? ParseInputSpec(given.value.toStringRef())
                                                       : FromValue(given.value, given.kind == Given::Kind::kConstant);
  ir::Require(Conform(argument, parameter.type), "the input for '", parameter.name, "' does not fit its type, ",
              parameter.type->annotation_str());
  return argument;
}

// Names the inputs and their axes as the user has.
void ApplyNames(const Interface& interface, const Declaration& declaration, Inputs& inputs) {
  std::vector<std::string> defaults;
  for (const Parameter& parameter : interface.parameters) defaults.push_back(parameter.name);
  std::vector<Argument> own = inputs.arguments;
  NameInputs(own, defaults, {});
  NameInputs(inputs.arguments, defaults, declaration.input_names);
  const std::vector<Argument*> leaves = Leaves(inputs.arguments);
  for (size_t i = 0; i < declaration.axes_in_order.size(); ++i) {
    for (const auto& [position, declared] : declaration.axes_in_order[i]) {
      Argument::Axis& axis = leaves.at(i)->axes.at(position);
      axis.name = declared.name.empty() ? kUnnamedAxis : declared.name;
      axis.range = declared.range;
    }
  }
  inputs.other_axes = NameAxes(inputs.arguments, SpreadPrefixes(inputs.arguments, std::move(own),
                                                                declaration.dynamic_axes, declaration.output_names));
}

// A spec that has the name of an input is for that one. Inputs that are left out stay as the program has them.
Inputs DeclareWithin(const ProgramInputs& own, const Interface& interface, const Declaration& declaration) {
  const std::vector<Parameter>& parameters = interface.parameters;
  if (declaration.inputs.size() > parameters.size()) RequireInputCount(parameters, declaration.inputs.size());
  Inputs wishes{.arguments = own.arguments, .examples = interface.examples};
  wishes.examples.resize(parameters.size());
  for (Argument& argument : wishes.arguments) argument.axes.assign(argument.axes.size(), {});
  std::vector<GivenAs> sources(parameters.size(), GivenAs::kProgram);
  for (const Given& given : declaration.inputs) {
    const bool is_spec = given.kind == Given::Kind::kSpec;
    const std::string name = is_spec ? ParseInputSpec(given.value.toStringRef()).name : "";
    size_t i = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
    if (i == parameters.size()) i = std::ranges::find(sources, GivenAs::kProgram) - sources.begin();
    ir::Require(sources[i] == GivenAs::kProgram, "the input '", parameters[i].name, "' is given twice");
    sources[i] = is_spec ? GivenAs::kSpec : GivenAs::kExample;
    wishes.arguments[i] = Declare(given, parameters[i]);
    if (!is_spec) wishes.examples[i] = given.value;
  }
  ApplyNames(interface, declaration, wishes);
  return Narrow(own, std::move(wishes), sources, declaration.ranges);
}

}  // namespace

Inputs DeclareInputs(const Interface& interface, const Declaration& declaration) {
  if (interface.program_inputs) return DeclareWithin(*interface.program_inputs, interface, declaration);
  std::vector<Given> given = declaration.inputs;
  if (given.empty()) {
    for (const c10::IValue& example : interface.examples) given.push_back({.value = example});
  }
  RequireInputCount(interface.parameters, given.size());
  Inputs inputs;
  for (size_t i = 0; i < given.size(); ++i) {
    inputs.arguments.push_back(Declare(given[i], interface.parameters[i]));
    inputs.examples.push_back(given[i].kind == Given::Kind::kSpec ? c10::IValue() : given[i].value);
  }
  ApplyNames(interface, declaration, inputs);
  inputs.ranges = RelateAxes(inputs.arguments, declaration.ranges);
  return inputs;
}

std::string ToString(const std::vector<Parameter>& parameters) {
  const auto append = [](std::string* text, const Parameter& parameter) {
    absl::StrAppend(text, parameter.name, ": ", parameter.type->annotation_str(),
                    parameter.default_value ? " = ..." : "");
  };
  return absl::StrCat("(", absl::StrJoin(parameters, ", ", append), ")");
}

c10::TypePtr WithoutOptional(const c10::TypePtr& type) {
  const auto optional = type->cast<c10::OptionalType>();
  return optional != nullptr ? optional->getElementType() : type;
}

c10::ClassTypePtr AsScriptClass(const c10::TypePtr& type) {
  const auto found = WithoutOptional(type)->cast<c10::ClassType>();
  const bool is_other =
      found == nullptr || found->is_module() || found->repr_str().starts_with("__torch__.torch.classes.");
  return is_other ? nullptr : found;
}

c10::TypePtr ItemType(const c10::TypePtr& container, size_t index) {
  const c10::TypePtr type = WithoutOptional(container);
  if (type->kind() == c10::TypeKind::TupleType || AsScriptClass(type) != nullptr) return type->containedType(index);
  if (type->kind() == c10::TypeKind::ListType) return type->containedType(0);
  if (type->kind() == c10::TypeKind::DictType) return type->containedType(1);
  return c10::AnyType::get();
}

bool IsContainer(const c10::IValue& value) {
  return value.isTuple() || value.isList() || value.isGenericDict() ||
         (value.isObject() && AsScriptClass(value.type()) != nullptr);
}

std::vector<c10::IValue> Items(const c10::IValue& container) {
  if (container.isObject()) return container.toObjectRef().slots();
  if (container.isTuple()) return container.toTupleRef().elements().vec();
  if (container.isList()) return container.toListRef().vec();
  std::vector<c10::IValue> values;
  for (const auto& entry : container.toGenericDict()) values.push_back(entry.value());
  return values;
}

}  // namespace tsonnx::program
