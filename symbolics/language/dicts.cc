// Dicts whose keys are known during export. Their values are references, so they keep their identity.

#include <algorithm>
#include <optional>

#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/references.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"
#include "symbolics/common/reduce.h"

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

bool IsRunTimeInteger(const Value& key) {
  return key.is<Scalar>() && key.as<Scalar>().is_int() && !key.as<Scalar>().known();
}

// For each key, whether it is this one.
Tensor Matches(Context& context, const Dict& dict, const Value& key) {
  return Eq(ToSequence(context, dict.keys, /*of_numbers=*/true, kInt64).items,
            IntTensor(context, key.as<Scalar>().ToDim()));
}

// Numbers are looked up in a table. Other values keep their identity, so each gets a branch.
Value LookUpAtRunTime(Call& call, const std::function<Value()>& if_missing) {
  constexpr size_t kMostBranches = 256;
  const Dict dict = Self(call);
  if (dict.keys.empty()) return if_missing();
  const Tensor matches = Matches(call, dict, call.value("key"));
  const Tensor is_there = Any(matches, {0});
  const Tensor position = ArgExtremum(Extreme::kMax, matches, 0, /*keepdim=*/false);
  const std::function<Values(size_t, size_t)> among = [&](size_t first, size_t end) -> Values {
    if (end - first == 1) return {dict.values[first]};
    const size_t middle = (first + end) / 2;
    return Branch(
        call, Scalar::Of(position < middle), [&] { return among(first, middle); }, [&] { return among(middle, end); });
  };
  const auto found = [&]() -> Values {
    if (!dict.values.front().is<Scalar>()) {
      Require(dict.keys.size() <= kMostBranches, "a dict of more than ", kMostBranches,
              " tensors needs a key that is known during export");
      return among(0, dict.keys.size());
    }
    // Out of range for a missing key, so that the file fails where PyTorch raises.
    return {Scalar::Of(
        Gather(ToSequence(call, dict.values, true, kInt64).items, 0, Where(is_there, position, dict.keys.size())))};
  };
  return Branch(call, Scalar::Of(is_there), found, [&] { return Values{if_missing()}; }).front();
}

Value Lookup(Call& call) {
  const Value& key = call.value("key");
  if (IsRunTimeInteger(key)) return LookUpAtRunTime(call, []() -> Value { Raise("KeyError"); });
  if (const auto place = Find(call, Self(call), key)) return Self(call).values[*place];
  RaiseKeyError(key);
}

Value Get(Call& call) {
  const Value fallback = call.size() > 2 ? call.value("default_value") : Value();
  if (IsRunTimeInteger(call.value("key"))) return LookUpAtRunTime(call, [&] { return Value(fallback); });
  const auto place = Find(call, Self(call), call.value("key"));
  return place ? Self(call).values[*place] : fallback;
}

Value Contains(Call& call) {
  const Value& key = call.value("key");
  RejectPoison(key);
  Require(!key.is<Ref>(), "tensors are not supported as the keys of a dict");
  if (IsRunTimeInteger(key) && !Self(call).keys.empty()) return Scalar::Of(Any(Matches(call, Self(call), key), {0}));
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
