// What looks at the values in a list: searching, sorting and reducing.

#include <algorithm>
#include <compare>

#include "lib/lowering/references.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_lists.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics::list_searches {
namespace {

using namespace python;

const Tensor& NumbersIn(const Value& list) {
  Require(list.as<Sequence>().of_numbers, "this is not supported on a list of tensors of run-time length");
  return list.as<Sequence>().items;
}

// A list of bools: which items of the first argument equal the second.
Value Matches(Call& call) {
  const Value list = Resolve(call, call.value(0));
  const Value wanted = Resolve(call, call.value(1));
  if (list.is<Sequence>()) return Sequence{Eq(NumbersIn(list), wanted.as<Scalar>()), true};
  List matches;
  for (const Value& item : list.as<List>().items) matches.items.emplace_back(ValuesEqual(call, item, wanted));
  return matches;
}

Scalar IsTrue(Context& context, const Value& item) {
  return item.is<std::string>() ? !item.as<std::string>().empty() : ToBool(context, item.as<Scalar>());
}

Scalar AnyOf(Context& context, const Value& list) {
  if (list.is<Sequence>()) return Scalar::Of(Any(NumbersIn(list), {0}));
  Scalar any = false;
  for (const Value& item : list.as<List>().items) any = Or(any, IsTrue(context, item));
  return any;
}

Scalar AllOf(Context& context, const Value& list) {
  if (list.is<Sequence>()) return Scalar::Of(All(NumbersIn(list), {0}));
  Scalar all = true;
  for (const Value& item : list.as<List>().items) all = And(all, IsTrue(context, item));
  return all;
}

Scalar SumOf(Context& context, const Value& list, Scalar total = 0) {
  if (list.is<Sequence>()) {
    // A running sum adds in Python's order, and is exact for ints of any size.
    const Tensor terms = Cast(NumbersIn(list), total.dtype());
    return Scalar::Of(Select(CumSum(PadAxis(terms, 0, 1, 0), 0), 0, -1));
  }
  for (const Value& item : list.as<List>().items) total = Plus(context, total, item.as<Scalar>());
  return total;
}

Dim FirstMatch(Call& call) {
  const Value matches = Matches(call);
  if (matches.is<Sequence>())
    return Scalar::Of(ArgExtremum(Extreme::kMax, Cast(NumbersIn(matches), kInt32), 0)).ToDim();
  const Values& flags = matches.as<List>().items;
  std::optional<Scalar> first;
  for (int64_t i = std::ssize(flags) - 1; i >= 0; --i) {
    const auto& flag = flags[i].as<Scalar>();
    if (!flag.Is(0)) first = first ? Choose(call, flag, i, *first) : i;
  }
  if (!first) Raise("the value is not in the list");
  return first->ToDim();
}

Value Remove(Call& call) {
  EraseItem(call, call.value("self"), FirstMatch(call));
  return None{};
}

// Only a NaN that comes first is ever the result.
Symbolic ExtremeItem(Extreme which) {
  return [=](Call& call) -> Value {
    const Value& list = call.value("self");
    if (list.is<Sequence>()) {
      const Tensor& items = NumbersIn(list);
      const Tensor numbers = IsFloating(items.dtype()) ? Where(IsNaN(items), Select(items, 0, 0), items) : items;
      return Scalar::Of(Extremum(which, numbers, {0}));
    }
    const Values& items = list.as<List>().items;
    RaiseUnless(!items.empty(), "an empty list has no smallest or largest item");
    Scalar best = items.front().as<Scalar>();
    if (best.is_bool()) return which == Extreme::kMax ? AnyOf(call, list) : AllOf(call, list);
    for (const Value& item : items | std::views::drop(1)) {
      best = (which == Extreme::kMax ? Greatest : Least)(call, item.as<Scalar>(), best);
    }
    return best;
  };
}

std::weak_ordering StaticOrder(const Value& a, const Value& b) {
  if (a.is<std::string>()) return a.as<std::string>() <=> b.as<std::string>();
  if (a.is<Tuple>()) {
    const Values& x = a.as<Tuple>().items;
    const Values& y = b.as<Tuple>().items;
    return std::lexicographical_compare_three_way(x.begin(), x.end(), y.begin(), y.end(), StaticOrder);
  }
  const auto x = a.is<Scalar>() ? a.as<Scalar>().known() : std::nullopt;
  const auto y = b.is<Scalar>() ? b.as<Scalar>().known() : std::nullopt;
  if (!x || !y) RefuseWithHint("the order of these items is only known at run time", "sort a tensor instead");
  if (a.as<Scalar>().is_int()) return a.as<Scalar>().ToDim().known() <=> b.as<Scalar>().ToDim().known();
  return std::weak_order(*x, *y);
}

bool IsRunTimeNumber(const Value& item) { return item.is<Scalar>() && !item.as<Scalar>().known(); }

Value SortedContents(Call& call) {
  const bool reverse = call.flag("reverse", false);
  Value contents = Contents(call, call.value(0));
  Values* items = contents.children();
  if (items != nullptr && std::ranges::none_of(*items, IsRunTimeNumber)) {
    std::ranges::stable_sort(*items, [&](const Value& a, const Value& b) {
      return std::is_lt(reverse ? StaticOrder(b, a) : StaticOrder(a, b));
    });
    return contents;
  }
  const Tensor numbers = NumbersIn(AsSequence(call, contents));
  const Sequence sorted{TopK(numbers, 0, numbers.size(0), reverse).values, true};
  if (items == nullptr) return sorted;
  for (size_t i = 0; i < items->size(); ++i) (*items)[i] = ItemAt(sorted, i);
  return contents;
}

Value SortInPlace(Call& call) {
  Value sorted = SortedContents(call);
  EditContents(call, call.value("self")) = std::move(sorted);
  return None{};
}

}  // namespace

void Register(Registry& registry) {
  registry.Add({"aten::__contains__.int_list", "aten::__contains__.float_list", "aten::__contains__.str_list"},
               [](Call& call) { return AnyOf(call, Matches(call)); });
  registry.Add({"aten::count.int", "aten::count.float", "aten::count.bool", "aten::count.str", "aten::count.Tensor"},
               [](Call& call) { return SumOf(call, Matches(call)); });
  registry.Add({"aten::index.list_int", "aten::index.list_float", "aten::index.list_bool", "aten::index.list_str",
                "aten::index.list_Tensor"},
               FirstMatch);
  registry
      .Add({"aten::remove.int", "aten::remove.float", "aten::remove.bool", "aten::remove.str", "aten::remove.Tensor"},
           Remove)
      .OnHeap();

  registry.AddForNonTensors("aten::any", [](Call& call) { return AnyOf(call, call.value("self")); });
  registry.AddForNonTensors("aten::all", [](Call& call) { return AllOf(call, call.value("self")); });
  registry.Add({"aten::sum.int", "aten::sum.bool"}, [](Call& call) { return SumOf(call, call.value("self")); });
  registry.Add("aten::sum.float", [](Call& call) { return SumOf(call, call.value("self"), 0.0); });
  registry.Add({"prim::min.self_int", "prim::min.self_float", "prim::min.self_bool"}, ExtremeItem(Extreme::kMin));
  registry.Add({"prim::max.self_int", "prim::max.self_float", "prim::max.self_bool"}, ExtremeItem(Extreme::kMax));

  registry.AddForNonTensors("aten::sort", SortInPlace).OnHeap();
  registry.AddForNonTensors("aten::sorted", SortedContents).OnHeap();
}

}  // namespace tsonnx::symbolics::list_searches
