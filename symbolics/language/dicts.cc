// Dicts whose keys are known during export. Their values are references, so they keep their identity.

#include <algorithm>
#include <optional>

#include "lib/lowering/references.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"

namespace tsonnx::symbolics::dicts {
namespace {

using namespace python;

const Dict& Self(Call& call) { return Contents(call, call.value(0)).as<Dict>(); }
Dict& EditSelf(Call& call) { return EditContents(call, call.value(0)).as<Dict>(); }

std::optional<int64_t> Find(Context& context, const Dict& dict, const Value& key) {
  RejectPoison(key);
  if (!key.is<std::string>() && !(key.is<Scalar>() && key.as<Scalar>().known())) {
    RefuseWithHint("the keys of a dict must be strings or numbers that are known during export",
                   "index a list or a tensor instead");
  }
  const auto found =
      std::ranges::find_if(dict.keys, [&](const Value& k) { return ValuesEqual(context, k, key).Is(1); });
  return found == dict.keys.end() ? std::nullopt : std::optional(found - dict.keys.begin());
}

void Put(Context& context, Dict& dict, const Value& key, const Value& value) {
  if (const auto place = Find(context, dict, key)) {
    dict.values[*place] = value;
    return;
  }
  dict.keys.push_back(key);
  dict.values.push_back(value);
}

// Gives the key and the value.
Tuple Take(Dict& dict, int64_t place) {
  Tuple entry{{dict.keys[place], dict.values[place]}};
  dict.keys.erase(dict.keys.begin() + place);
  dict.values.erase(dict.values.begin() + place);
  return entry;
}

[[noreturn]] void RaiseKeyError(const Value& key) {
  Raise("KeyError: ", key.is<Scalar>() ? absl::StrCat(key.as<Scalar>().known().value()) : key.as<std::string>());
}

Value NewDict(Call& call) {
  if (call.size() == 0) return Dict{};
  const Value& source = Contents(call, call.value(0));
  if (source.is<Dict>()) return source;
  Dict dict;
  for (const Value& pair : source.as<List>().items)
    Put(call, dict, pair.as<Tuple>().items[0], pair.as<Tuple>().items[1]);
  return dict;
}

Value Lookup(Call& call) {
  const Value& key = call.value("key");
  if (const auto place = Find(call, Self(call), key)) return Self(call).values[*place];
  RaiseKeyError(key);
}

Value Get(Call& call) {
  const Value fallback = call.size() > 2 ? call.value("default_value") : Value();
  const auto place = Find(call, Self(call), call.value("key"));
  return place ? Self(call).values[*place] : fallback;
}

Value Contains(Call& call) {
  const Value& key = call.value("key");
  RejectPoison(key);
  Require(!key.is<Ref>(), "tensors are not supported as the keys of a dict");
  Scalar found = false;
  for (const Value& other : Self(call).keys) found = Or(found, ValuesEqual(call, other, key));
  return found;
}

Value Set(Call& call) {
  Put(call, EditSelf(call), call.value("idx"), call.value("v"));
  return None{};
}

Value SetDefault(Call& call) {
  Value value = Get(call);
  Put(call, EditSelf(call), call.value("key"), value);
  return value;
}

Value Pop(Call& call) {
  Value value = call.size() > 2 ? Get(call) : Lookup(call);
  if (const auto place = Find(call, Self(call), call.value("key"))) Take(EditSelf(call), *place);
  return call.schema().returns == 0 ? Value() : value;
}

// Unlike Python, TorchScript takes the first.
Value PopItem(Call& call) {
  RaiseUnless(!Self(call).keys.empty(), "popitem(): dictionary is empty");
  return Take(EditSelf(call), 0);
}

Value Update(Call& call) {
  const Dict additions = Contents(call, call.value("to_add")).as<Dict>();
  Dict& dict = EditSelf(call);
  for (size_t i = 0; i < additions.keys.size(); ++i) Put(call, dict, additions.keys[i], additions.values[i]);
  return None{};
}

Value Clear(Call& call) {
  EditSelf(call) = {};
  return None{};
}

Value Items(Call& call) {
  const Dict& dict = Self(call);
  List items;
  for (size_t i = 0; i < dict.keys.size(); ++i) items.items.emplace_back(Tuple{{dict.keys[i], dict.values[i]}});
  return items;
}

}  // namespace

void Register(Registry& registry) {
  // The overloads of lists and strings that share these names have entries of their own.
  const auto add = [&](std::string_view name, Symbolic symbolic) {
    registry.AddForNonTensors(name, std::move(symbolic)).OnHeap();
  };
  add("aten::dict", NewDict);
  add("aten::copy", NewDict);
  add("aten::len", [](Call& call) { return Self(call).keys.size(); });
  add("aten::keys", [](Call& call) { return List{Self(call).keys}; });
  add("aten::values", [](Call& call) { return List{Self(call).values}; });
  add("aten::items", Items);
  add("aten::__getitem__", Lookup);
  add("aten::get", Get);
  add("aten::__contains__", Contains);
  add("aten::_set_item", Set);
  add("aten::setdefault", SetDefault);
  add("aten::update", Update);
  add("aten::pop", Pop);
  add("aten::Delete", Pop);
  add("aten::popitem", PopItem);
  add("aten::clear", Clear);
}

}  // namespace tsonnx::symbolics::dicts
