// The part of the walker that handles constants, objects, containers and types.

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"
#include "lib/torchscript/walker.h"

namespace tsonnx::torchscript {
namespace {

namespace prim = c10::prim;
using lowering::RaiseUnless;
using lowering::Ref;
using lowering::Scalar;
using lowering::Value;
using lowering::Values;

int64_t StaticIndex(const Value& index, size_t size) {
  RejectPoison(index);
  const std::optional<int64_t> known = index.as<Scalar>().ToDim().known();
  ir::Require(known.has_value(), "a tuple or a list of modules needs an index that is known at export time");
  const int64_t wrapped = *known < 0 ? *known + static_cast<int64_t>(size) : *known;
  RaiseUnless(wrapped >= 0 && std::cmp_less(wrapped, size), "index ", *known, " is out of range");
  return wrapped;
}

lowering::Dict MakeDict(const Values& keys_and_values) {
  lowering::Dict dict;
  for (size_t i = 0; i < keys_and_values.size(); i += 2) {
    const Value& key = keys_and_values[i];
    RejectPoison(key);
    ir::Require(!key.is<Scalar>() || key.as<Scalar>().known(), "the keys of a dict must be known at export time");
    const auto same = std::ranges::find_if(dict.keys, [&](const Value& other) { return Identical(key, other); });
    const auto position = same - dict.keys.begin();
    if (same == dict.keys.end()) {
      dict.keys.push_back(key);
      dict.values.emplace_back();
    }
    dict.values[position] = keys_and_values[i + 1];
  }
  return dict;
}

}  // namespace

lowering::Object& Walker::ObjectOf(const Value& reference) {
  return *Contents(context_, reference).as<lowering::ObjectPtr>();
}

Values Walker::Constant(const Node& node, Values& /*inputs*/, Frame& /*frame*/) {
  if (node.kind() == prim::Uninitialized) return {lowering::Uninitialized{}};
  // A function has no value: a call finds it in its type.
  return {attributes_.Constant(torch::jit::toIValue(node.output()).value_or(c10::IValue()))};
}

Values Walker::CreateObject(const Node& node, Values& /*inputs*/, Frame& /*frame*/) {
  return {attributes_.NewObject(node.output()->type()->expect<c10::ClassType>())};
}

Values Walker::GetAttr(const Node& node, Values& inputs, Frame& /*frame*/) {
  lowering::Object& object = ObjectOf(inputs.front());
  std::string name;
  if (node.kind() == prim::GetAttr) {
    name = node.s(c10::attr::name);
  } else if (inputs[1].is<std::string>()) {
    name = inputs[1].as<std::string>();
  } else {
    const auto modules = std::ranges::count_if(Attributes::ClassOf(object)->containedTypes(), &c10::Type::is_module);
    name = absl::StrCat(StaticIndex(inputs[1], modules));
  }
  return {context_.heap().Read(attributes_.Slot(object, name))};
}

Values Walker::SetAttr(const Node& node, Values& inputs, Frame& /*frame*/) {
  const lowering::CellId slot = attributes_.Slot(ObjectOf(inputs[0]), node.s(c10::attr::name));
  PoisonDoubtfulAliases(context_, inputs[0].as<Ref>().cell);
  context_.writers().try_emplace(slot, context_.builder().origin());
  context_.heap().Write(slot, inputs[1]);
  return {};
}

Values Walker::Construct(const Node& node, Values& inputs, Frame& /*frame*/) {
  if (node.kind() == prim::ListConstruct) return {NewContainer(context_, lowering::List{std::move(inputs)})};
  if (node.kind() == prim::DictConstruct) return {NewContainer(context_, MakeDict(inputs))};
  return {lowering::Tuple{std::move(inputs), aten::FieldNames(*node.output()->type())}};
}

Values Walker::Unpack(const Node& node, Values& inputs, Frame& /*frame*/) {
  const size_t count = node.outputs().size();
  if (inputs.front().is<lowering::Poison>()) return Values(count, inputs.front());
  const Value contents = Contents(context_, inputs.front());
  if (const Values* items = contents.children()) {
    RaiseUnless(items->size() == count, items->size(), " values cannot be unpacked into ", count);
    return *items;
  }
  Values items;
  for (size_t i = 0; i < count; ++i) {
    items.push_back(Allocate(context_, ItemAt(contents.as<lowering::Sequence>(), i)));
    MayShareMemory(context_, items.back(), inputs.front());
  }
  return items;
}

Values Walker::Project(const Node& node, Values& inputs, Frame& /*frame*/) {
  const Value& whole = inputs.front();
  RejectPoison(whole);
  if (node.kind() == prim::EnumName) return {whole.as<lowering::Record>().field("name")};
  if (node.kind() == prim::EnumValue) return {whole.as<lowering::Record>().field("value")};
  const Values& items = whole.as<lowering::Tuple>().items;
  if (node.kind() == prim::TupleIndex) return {items[StaticIndex(inputs[1], items.size())]};
  return {lowering::Tuple{{items.begin() + node.i(c10::attr::beg), items.begin() + node.i(c10::attr::end)}}};
}

// The same value under a narrower type.
Values Walker::Refine(const Node& node, Values& inputs, Frame& /*frame*/) {
  const Value& value = inputs.front();
  if (c10::NoneType::get()->isSubtypeOf(*node.output()->type())) return {value};
  RaiseUnless(!value.is<lowering::None>() || node.kind() != c10::aten::_unwrap_optional, "None cannot be unwrapped");
  const auto* optional = value.get_if<lowering::Optional>();
  return {optional != nullptr ? *optional->payload : value};
}

bool Walker::IsInstance(const Value& value, const c10::TypePtr& type) {
  using enum c10::TypeKind;
  const c10::TypeKind kind = type->kind();
  const auto is = [&](const Value& item, size_t contained) { return IsInstance(item, type->containedType(contained)); };
  if (kind == AnyType) return true;
  if (kind == OptionalType || kind == UnionType) {
    return std::ranges::any_of(type->containedTypes(), [&](const auto& member) { return IsInstance(value, member); }) ||
           (kind == OptionalType && value.is<lowering::None>());
  }
  if (value.is<lowering::Tensor>() || (value.is<Ref>() && value.as<Ref>().kind == Ref::Kind::kTensor))
    return kind == TensorType;

  if (const auto declared = value.is<Ref>() ? container_types_.find(value.as<Ref>().cell) : container_types_.end();
      declared != container_types_.end()) {
    return declared->second->isSubtypeOf(*type);
  }

  const Value contents = Contents(context_, value);
  if (const auto* number = contents.get_if<Scalar>()) {
    if (number->is_bool()) return kind == BoolType;
    return kind == NumberType || kind == (number->is_int() ? IntType : number->is_float() ? FloatType : ComplexType);
  }
  if (const auto* object = contents.get_if<lowering::ObjectPtr>())
    return Attributes::ClassOf(**object)->isSubtypeOf(*type);
  if (const auto* member = contents.get_if<lowering::Record>())
    return kind == EnumType && member->type == type->annotation_str();
  if (const auto* tuple = contents.get_if<lowering::Tuple>()) {
    if (kind != TupleType || type->containedTypeSize() != tuple->items.size()) return kind == AnyTupleType;
    if (type->expectRef<c10::TupleType>().schema() && aten::FieldNames(*type) != tuple->names) return false;
    size_t position = 0;
    return std::ranges::all_of(tuple->items, [&](const Value& item) { return is(item, position++); });
  }
  if (const Values* items = contents.children()) {
    const auto* dict = contents.get_if<lowering::Dict>();
    if (kind != (dict != nullptr ? DictType : ListType)) return kind == AnyListType && dict == nullptr;
    ir::Require(!items->empty(), "the type of the items of an empty list or dict is not known");
    return std::ranges::all_of(*items, [&](const Value& item) { return is(item, dict != nullptr ? 1 : 0); }) &&
           (dict == nullptr || is(dict->keys.front(), 0));
  }
  if (const auto* sequence = contents.get_if<lowering::Sequence>()) {
    return kind == AnyListType || (kind == ListType && is(ItemAt(*sequence, 0), 0));
  }
  if (contents.is<std::string>()) return kind == StringType;
  if (contents.is<lowering::Device>()) return kind == DeviceObjType;
  ir::Require(contents.is<lowering::None>(), "the type of ", contents.kind_name(), " cannot be tested");
  return kind == NoneType;
}

Values Walker::TestType(const Node& node, Values& inputs, Frame& /*frame*/) {
  const auto test = [&](const Value& value) -> Values {
    return {std::ranges::any_of(node.tys(c10::attr::types),
                                [&](const c10::TypePtr& type) { return IsInstance(value, type); })};
  };
  const auto* optional = inputs.front().get_if<lowering::Optional>();
  if (optional == nullptr) return test(inputs.front());
  return Branch(
      context_, optional->present, [&] { return test(*optional->payload); }, [&] { return test(lowering::None{}); });
}

Values Walker::NumToTensor(const Node& /*node*/, Values& inputs, Frame& /*frame*/) {
  RejectPoison(inputs.front());
  const Scalar& number = inputs.front().as<Scalar>();
  return {NewTensor(context_, number.ToTensor(context_, number.dtype()), /*contiguous=*/true)};
}

// Printing and warning leave no mark on the file.
Values Walker::Signal(const Node& node, Values& inputs, Frame& /*frame*/) {
  if (node.kind() != prim::RaiseException) return {};
  const auto* message = inputs.front().get_if<std::string>();
  lowering::Raise(message != nullptr && !message->empty() ? *message : "an exception");
}

}  // namespace tsonnx::torchscript
