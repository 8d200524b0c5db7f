// `==`, `<` and `is` on anything but two tensors.

#include <algorithm>

#include "lib/lowering/context.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"

namespace tsonnx::symbolics::value_comparison {
namespace {

using namespace python;

Scalar Equality(Call& call) { return ValuesEqual(call, call.value("a"), call.value("b")); }

// Whether the argument `low` comes before the argument `high`.
Symbolic Order(std::string_view low, std::string_view high, bool or_equal) {
  return [=](Call& call) -> Value {
    if (call.value(low).is<std::string>()) {
      return or_equal ? call.string(low) <= call.string(high) : call.string(low) < call.string(high);
    }
    return (or_equal ? IsAtMost : IsLess)(call, call.scalar(low), call.scalar(high));
  };
}

[[noreturn]] void RefuseIdentity() {
  RefuseWithHint("whether these two are the same object cannot be told during export", "compare values instead");
}

// Two cells are two objects, unless one stands for whatever a branch, a loop or a list gave at run time.
bool SameObject(Context& context, const Ref& a, const Ref& b) {
  if (a == b || a.kind != b.kind) return a == b;
  const auto memory = [&](const Ref& ref) {
    return ref.kind == Ref::Kind::kTensor ? ViewOf(context, ref)->storage : ref.cell;
  };
  const std::vector<CellId> doubts = context.heap().DoubtfulAliases(memory(a));
  // Attention asks only to choose between equivalent ways of projecting its inputs.
  if (std::ranges::count(doubts, memory(b)) > 0 && !IsInsideTorch(context, "nn")) RefuseIdentity();
  return false;
}

Scalar IsNone(const Value& value) {
  const auto* optional = value.get_if<Optional>();
  return optional != nullptr ? Not(optional->present) : value.is<None>();
}

Value Unwrapped(const Value& value) { return value.is<Optional>() ? *value.as<Optional>().payload : value; }

Scalar Same(Context& context, const Value& a, const Value& b) {
  RejectPoison(a);
  RejectPoison(b);
  if (a.is<None>() || b.is<None>()) return And(IsNone(a), IsNone(b));
  if (a.is<Optional>() || b.is<Optional>()) {
    const Scalar neither = Not(Or(IsNone(a), IsNone(b)));
    const Scalar same_value = And(neither, Same(context, Unwrapped(a), Unwrapped(b)));
    return Or(same_value, And(IsNone(a), IsNone(b)));
  }
  if (a.kind_name() != b.kind_name()) return false;
  if (a.is<Ref>()) return SameObject(context, a.as<Ref>(), b.as<Ref>());
  if (a.is<Scalar>()) return a.as<Scalar>().dtype() == b.as<Scalar>().dtype() ? ValuesEqual(context, a, b) : false;
  if (a.is<Device>()) return Identical(a, b);
  // Equal strings, enum members and tuples may or may not be one object.
  if (a.is<Tuple>() || Identical(a, b)) RefuseIdentity();
  return false;
}

Scalar Identity(Call& call) { return Same(call, call.value("self"), call.value("obj")); }

}  // namespace

void Register(Registry& registry) {
  registry.AddForNonTensors("aten::eq", Equality).TakingComplex();
  registry.AddForNonTensors("aten::ne", [](Call& call) { return Not(Equality(call)); }).TakingComplex();
  registry.AddForNonTensors("aten::lt", Order("a", "b", false));
  registry.AddForNonTensors("aten::le", Order("a", "b", true));
  registry.AddForNonTensors("aten::gt", Order("b", "a", false));
  registry.AddForNonTensors("aten::ge", Order("b", "a", true));
  registry.Add("aten::__is__", Identity).OnHeap();
  registry.Add("aten::__isnot__", [](Call& call) { return Not(Identity(call)); }).OnHeap();
}

}  // namespace tsonnx::symbolics::value_comparison
