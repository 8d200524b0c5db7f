#include "symbolics/common/python_values.h"

#include <array>

#include "lib/lowering/context.h"
#include "lib/lowering/references.h"
#include "symbolics/common/python_numbers.h"

namespace tsonnx::symbolics::python {
namespace {

Scalar AllEqual(Context& context, const Values& a, const Values& b) {
  Scalar equal = a.size() == b.size();
  for (size_t i = 0; i < a.size() && !equal.Is(0); ++i) equal = And(equal, ValuesEqual(context, a[i], b[i]));
  return equal;
}

Scalar SequencesEqual(Context& context, const Sequence& a, const Sequence& b) {
  Require(a.of_numbers, "lists of tensors of run-time length cannot be compared");
  const Dim shared = Min(Length(a), Length(b));
  const Tensor first = Narrow(a.items, 0, 0, shared);
  const Tensor same_items = All(Eq(first, Narrow(b.items, 0, 0, shared)), {0});
  return And(IsEqual(context, Length(a), Length(b)), Scalar::Of(same_items));
}

Scalar TensorsEqual(Context& context, const Tensor& a, const Tensor& b) {
  const DType dtype = ResultType(context, std::array<Value, 2>{a, b});
  const Tensor first = Cast(a, dtype);
  return Scalar::Of(Eq(first, Cast(b, dtype)));
}

}  // namespace

Scalar ValuesEqual(Context& context, const Value& a, const Value& b) {
  if (a.is<Scalar>() && b.is<Scalar>()) return IsEqual(context, a.as<Scalar>(), b.as<Scalar>());
  if (a.is<Tensor>() && b.is<Tensor>()) return TensorsEqual(context, a.as<Tensor>(), b.as<Tensor>());
  if (a.is<Sequence>() || b.is<Sequence>()) {
    const Sequence first = AsSequence(context, a, b);
    return SequencesEqual(context, first, AsSequence(context, b, a));
  }
  if (a.is<std::string>() || a.is<Device>() || a.is<Record>()) return Identical(a, b);
  Require(a.is<List>() || a.is<Tuple>(), a.kind_name(), " cannot be compared");
  Require(b.is<List>() || b.is<Tuple>(), b.kind_name(), " cannot be compared");
  return AllEqual(context, *a.children(), *b.children());
}

Sequence AsSequence(Context& context, const Value& list, const Value& like) {
  if (const auto* sequence = list.get_if<Sequence>()) return *sequence;
  const Values& items = list.as<List>().items;
  const Value& sample = items.empty() ? like : items.front();
  if (const auto* other = sample.get_if<Sequence>()) {
    if (items.empty()) return ToSequence(context, items, other->of_numbers, other->items.dtype());
  }
  RaiseUnless(!sample.is<None>() || !items.empty(), "list index out of range");
  if (const auto* number = sample.get_if<Scalar>()) return ToSequence(context, items, true, number->dtype());
  for (const Value& item : items) {
    if (item.is<Tensor>() && item.as<Tensor>().is_plain() && item.as<Tensor>().dtype() == sample.as<Tensor>().dtype()) {
      continue;
    }
    RefuseWithHint("only a list of numbers, or of real tensors of one dtype, can be indexed or resized at run time",
                   "make the index or length a constant");
  }
  return ToSequence(context, items, false, sample.as<Tensor>().dtype());
}

bool IsInsideTorch(Context& context, std::string_view module) {
  return context.function().starts_with(absl::StrCat("__torch__.torch.", module, "."));
}

}  // namespace tsonnx::symbolics::python
