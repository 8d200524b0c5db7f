#include "lib/torchscript/instances.h"

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/references.h"
#include "lib/program/arguments.h"

namespace tsonnx::torchscript {
namespace {

using lowering::Ref;
using lowering::Value;

bool HoldsInstance(const c10::TypePtr& type) {
  if (type->kind() == c10::TypeKind::ClassType) return program::AsScriptClass(type) != nullptr;
  return type->kind() != c10::TypeKind::UnionType && std::ranges::any_of(type->containedTypes(), HoldsInstance);
}

}  // namespace

Value Instances::FromDicts(const Value& value, const c10::TypePtr& type) {
  if (!HoldsInstance(type)) return value;
  if (!value.is<Ref>()) return EachItem(&Instances::FromDicts, value, type);
  if (value.as<Ref>().kind == Ref::Kind::kObject) return value;  // a default
  const Value contents = EachItem(&Instances::FromDicts, Contents(context_, value), type);
  const c10::ClassTypePtr script_class = program::AsScriptClass(type);
  Value made = script_class != nullptr ? NewInstance(contents.as<lowering::Dict>(), script_class)
                                       : Value(NewContainer(context_, contents));
  arguments_.emplace(made.as<Ref>().cell, value);
  return made;
}

Value Instances::ToDicts(const Value& value, const c10::TypePtr& type) {
  if (!HoldsInstance(type)) return value;
  if (!value.is<Ref>()) return EachItem(&Instances::ToDicts, value, type);
  const c10::ClassTypePtr script_class = program::AsScriptClass(type);
  const Value contents = EachItem(
      &Instances::ToDicts, script_class != nullptr ? FieldsOf(value, *script_class) : Contents(context_, value), type);
  const auto argument = arguments_.find(value.as<Ref>().cell);
  if (argument == arguments_.end()) return NewContainer(context_, contents);
  if (!Identical(contents, Contents(context_, argument->second))) EditContents(context_, argument->second) = contents;
  return argument->second;
}

Value Instances::EachItem(Conversion convert, Value contents, const c10::TypePtr& type) {
  if (const auto* optional = contents.get_if<lowering::Optional>()) {
    return lowering::Optional{optional->present,
                              std::make_shared<const Value>((this->*convert)(*optional->payload, type))};
  }
  if (lowering::Values* items = contents.children()) {
    for (size_t i = 0; i < items->size(); ++i) (*items)[i] = (this->*convert)((*items)[i], program::ItemType(type, i));
  }
  return contents;
}

Value Instances::NewInstance(const lowering::Dict& fields, const c10::ClassTypePtr& type) {
  Value instance = attributes_.NewObject(type);
  const lowering::ObjectPtr object = Contents(context_, instance).as<lowering::ObjectPtr>();
  for (size_t i = 0; i < fields.keys.size(); ++i) {
    context_.heap().Write(attributes_.Slot(*object, fields.keys[i].as<std::string>()), fields.values[i]);
  }
  return instance;
}

Value Instances::FieldsOf(const Value& instance, const c10::ClassType& type) {
  const lowering::ObjectPtr object = Contents(context_, instance).as<lowering::ObjectPtr>();
  lowering::Dict fields;
  for (const c10::ClassAttribute& field : type.getAttributes()) {
    fields.keys.emplace_back(field.getName());
    fields.values.push_back(context_.heap().Read(attributes_.Slot(*object, field.getName())));
  }
  return fields;
}

}  // namespace tsonnx::torchscript
