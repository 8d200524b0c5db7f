#include "symbolics/common/python_lists.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "lib/lowering/references.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/python_values.h"

namespace tsonnx::symbolics::python {
namespace {

// The place that an index names, if both it and the list are static.
std::optional<int64_t> StaticPlace(const Value& contents, const Dim& index) {
  const std::optional<int64_t> known = index.known();
  if (!contents.is<List>() || !known) return std::nullopt;
  const int64_t length = std::ssize(contents.as<List>().items);
  RaiseUnless(*known >= -length && *known < length, "list index out of range");
  return *known < 0 ? *known + length : *known;
}

Values& EditItems(Context& context, const Value& list) { return EditContents(context, list).as<List>().items; }

// `place` is in [0, length], or kEnd.
Sequence Inserted(const Sequence& sequence, const Dim& place, const Value& item) {
  const Tensor& items = sequence.items;
  Context& context = items.context();
  if (sequence.of_numbers) {
    const Tensor added = Unsqueeze(item.as<Scalar>().ToTensor(context, items.dtype()), 0);
    if (place == kEnd) return {Concat({items, added}, 0), true};
    const Tensor joined = Concat({Slice(items, 0, 0, place), added, Slice(items, 0, place)}, 0);
    return {AssumeShape(joined, {Length(sequence) + 1}), true};
  }
  const Tensor& tensor = item.as<Tensor>();
  Require(tensor.dtype() == items.dtype(), "a list of run-time length cannot hold both ", items.dtype(), " and ",
          tensor.dtype(), " tensors");
  const std::optional<Tensor> position = place == kEnd ? std::nullopt : std::optional(IntTensor(context, place));
  return {Emit("SequenceInsert", {items, tensor, position}), false};
}

Sequence Erased(const Sequence& sequence, const Dim& index) {
  const Tensor& items = sequence.items;
  if (!sequence.of_numbers) return {Emit("SequenceErase", {items, IntTensor(items.context(), index)}), false};
  if (index == -1) return {Slice(items, 0, 0, -1), true};
  const Dim place = WrapIndex(index, Length(sequence));
  return {Concat({Slice(items, 0, 0, place), Slice(items, 0, place + 1)}, 0), true};
}

// Where a slice starts or ends: counted from the start, and within [least, least + length].
Dim Clamped(const Dim& index, const Dim& length, int64_t least) {
  return Min(Max(WrapIndex(index, length), least), length + least);
}

}  // namespace

Sequence ReadSequence(Context& context, const Value& list, const Value& like) {
  return AsSequence(context, Resolve(context, list), Resolve(context, like));
}

void WriteSequence(Context& context, const Value& list, const Sequence& sequence, const Value& additions) {
  const Value old = std::exchange(EditContents(context, list), sequence);
  if (!sequence.of_numbers) MayShareMemory(context, list, Tuple{{old, additions}});
}

Value GetItem(Context& context, const Value& list, const Dim& index) {
  const Value& contents = Contents(context, list);
  if (const auto place = StaticPlace(contents, index)) return contents.as<List>().items[*place];
  const Value item = Allocate(context, ItemAt(ReadSequence(context, list), index));
  MayShareMemory(context, item, list);
  return item;
}

void SetItem(Context& context, const Value& list, const Dim& index, const Value& item) {
  if (const auto place = StaticPlace(Contents(context, list), index)) {
    EditItems(context, list)[*place] = item;
    return;
  }
  const Sequence old = ReadSequence(context, list);
  const Dim place = WrapIndex(index, Length(old));
  if (old.of_numbers) {
    const Tensor number = Unsqueeze(item.as<Scalar>().ToTensor(context, old.items.dtype()), 0);
    WriteSequence(context, list, {ScatterElements(old.items, 0, IntsTensor(context, {place}), number), true});
    return;
  }
  WriteSequence(context, list, Erased(Inserted(old, place, Resolve(context, item)), place + 1), item);
}

void InsertItem(Context& context, const Value& list, const Dim& index, const Value& item) {
  if (index.known() && Contents(context, list).is<List>()) {
    Values& items = EditItems(context, list);
    items.insert(index == kEnd ? items.end() : items.begin() + Clamped(index, items.size(), 0).known().value(), item);
    return;
  }
  const Sequence old = ReadSequence(context, list, item);
  const Dim place = index == kEnd ? index : Clamped(index, Length(old), 0);
  WriteSequence(context, list, Inserted(old, place, Resolve(context, item)), item);
}

void EraseItem(Context& context, const Value& list, const Dim& index) {
  if (const auto place = StaticPlace(Contents(context, list), index)) {
    Values& items = EditItems(context, list);
    items.erase(items.begin() + *place);
    return;
  }
  WriteSequence(context, list, Erased(ReadSequence(context, list), index));
}

Progression ReadSlice(Call& call, const Dim& length) {
  const Dim step = call.dim("step");
  RaiseUnless(step != 0, "slice step cannot be zero");
  // Old archives spell a missing end as the largest int.
  const auto bound = [&](std::string_view name, const Dim& missing, int64_t least) {
    const Dim given = call.dim(name, kEnd);
    return given == kEnd ? missing : Clamped(given, length, least);
  };
  if (Provably(Less(step, 0))) {
    const Dim first = bound("start", length - 1, -1);
    return {first, step, RangeLength(first, bound("end", -1, -1), step)};
  }
  Require(Provably(Less(-1, step)), "the sign of the slice's step is only known at run time");
  const Dim first = bound("start", 0, 0);
  return {first, step, RangeLength(first, bound("end", length, 0), step)};
}

}  // namespace tsonnx::symbolics::python
