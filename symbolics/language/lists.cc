// Reading, changing and combining lists. The items of a static list are references, so they keep their identity.

#include <functional>
#include <utility>

#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/references.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_lists.h"

namespace tsonnx::symbolics::lists {
namespace {

using namespace python;

Dim LengthOf(Context& context, const Value& list) {
  const Value& contents = Contents(context, list);
  return contents.is<Sequence>() ? Length(contents.as<Sequence>()) : contents.as<List>().items.size();
}

// `start` followed by `count` tensors of a sequence.
Sequence AppendEach(const Sequence& start, const Sequence& source, const Dim& count,
                    const std::function<Dim(const Dim&)>& place) {
  Require(start.items.dtype() == source.items.dtype(), "a list of run-time length cannot hold tensors of two dtypes");
  const auto append = [&](const Dim& i, const Values& carried) {
    const Tensor item = ItemAt(source, place(i)).as<Tensor>();
    const Sequence longer{Emit("SequenceInsert", {carried[0].as<Sequence>().items, item}), false};
    return LoopState{.proceed = true, .carried = {longer}};
  };
  return RunTimeLoop(start.items.context(), count, {.proceed = true, .carried = {start}}, append)[0].as<Sequence>();
}

Sequence EmptyLike(const Sequence& sequence) {
  Sequence empty = ToSequence(sequence.items.context(), {}, sequence.of_numbers, sequence.items.dtype());
  if (!sequence.of_numbers) empty.items.value()->type = sequence.items.value()->type;
  return empty;
}

// A new list that takes its items from others.
Value Sharing(Context& context, const Sequence& sequence, const Value& sources) {
  Value list = Allocate(context, sequence);
  MayShareMemory(context, list, sources);
  return list;
}

// The items at `first`, `first + step` and so on. With `wraps`, those places go round the list.
Value Pick(Context& context, const Value& list, const Progression& places, bool wraps = false) {
  const auto* fixed = Contents(context, list).get_if<List>();
  if (fixed != nullptr && fixed->items.empty()) return List{};
  const Dim length = LengthOf(context, list);
  const auto place = [&](const Dim& i) { return wraps ? Mod(i, length) : places.first + i * places.step; };
  if (const auto count = places.count.known(); count && fixed != nullptr) {
    List picked;
    for (int64_t i = 0; i < *count; ++i) picked.items.push_back(GetItem(context, list, place(i)));
    return picked;
  }
  const Sequence source = ReadSequence(context, list);
  if (!source.of_numbers) return Sharing(context, AppendEach(EmptyLike(source), source, places.count, place), list);
  if (!wraps && places.step == 1) return Sequence{Narrow(source.items, 0, places.first, places.count), true};
  const Tensor steps = Iota(context, places.count);
  const Tensor indices = wraps ? Remainder(steps, Max(length, 1)) : steps * places.step + places.first;
  return Sequence{Gather(source.items, 0, indices), true};
}

Value Copy(Context& context, const Value& list) {
  const Value& contents = Contents(context, list);
  return contents.is<Sequence>() ? Sharing(context, contents.as<Sequence>(), list) : List(contents.as<List>());
}

Value Repeated(Context& context, const Value& list, const Dim& times) {
  return Pick(context, list, {.first = 0, .step = 1, .count = LengthOf(context, list) * Max(times, 0)}, true);
}

// Gives a list the contents of a new one.
void Assign(Context& context, const Value& list, const Value& result) {
  Value contents = Contents(context, result);
  if (const auto* sequence = contents.get_if<Sequence>()) return WriteSequence(context, list, *sequence, result);
  EditContents(context, list) = std::move(contents);
}

void Extend(Context& context, const Value& list, const Value& other) {
  if (const auto* fixed = Contents(context, other).get_if<List>()) {
    const Values items = fixed->items;  // `other` may be the list itself
    for (const Value& item : items) InsertItem(context, list, kEnd, item);
    return;
  }
  const Sequence tail = ReadSequence(context, other);
  if (LengthOf(context, list) == 0) return WriteSequence(context, list, tail, other);
  const Sequence head = ReadSequence(context, list);
  const Sequence joined = tail.of_numbers ? Sequence{Concat({head.items, tail.items}, 0), true}
                                          : AppendEach(head, tail, Length(tail), std::identity());
  WriteSequence(context, list, joined, other);
}

Value Append(Call& call) {
  InsertItem(call, call.value("self"), kEnd, call.value("el"));
  return call.value("self");
}

Value Insert(Call& call) {
  InsertItem(call, call.value("self"), call.dim("idx"), call.value("el"));
  return None{};
}

Value Set(Call& call) {
  SetItem(call, call.value("l"), call.dim("idx"), call.value("el"));
  return call.value("l");
}

Value Pop(Call& call) {
  Value item = GetItem(call, call.value("self"), call.dim("idx"));
  EraseItem(call, call.value("self"), call.dim("idx"));
  return item;
}

Value Delete(Call& call) {
  EraseItem(call, call.value("self"), call.dim("idx"));
  return None{};
}

Value Clear(Call& call) {
  EditContents(call, call.value("self")) = List{};
  return None{};
}

Value ExtendInPlace(Call& call) {
  Extend(call, call.value(0), call.value(1));
  return call.schema().returns == 0 ? Value() : call.value(0);
}

Value Join(Call& call) {
  Value joined = Allocate(call, Copy(call, call.value(0)));
  Extend(call, joined, call.value(1));
  return joined;
}

Value Reverse(Call& call) {
  const Value& self = call.value("self");
  const Dim length = LengthOf(call, self);
  Assign(call, self, Pick(call, self, {.first = length - 1, .step = -1, .count = length}));
  return None{};
}

Value Repeat(Call& call) { return Repeated(call, call.value("l"), call.dim("n")); }

Value RepeatInPlace(Call& call) {
  Assign(call, call.value("l"), Repeat(call));
  return call.value("l");
}

Value SliceOfList(Call& call) { return Pick(call, call.value("l"), ReadSlice(call, LengthOf(call, call.value("l")))); }

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, Symbolic symbolic) { registry.Add(keys, std::move(symbolic)).OnHeap(); };
  add({"aten::len.t", "aten::len.any"}, [](Call& call) { return LengthOf(call, call.value("a")); });
  add({"aten::__getitem__.t", "aten::select.t"},
      [](Call& call) { return GetItem(call, call.value("list"), call.dim("idx")); });
  add({"aten::slice.t"}, SliceOfList);
  add({"aten::list.t", "aten::copy.t", "aten::Size"}, [](Call& call) { return Copy(call, call.value(0)); });
  add({"aten::add.t"}, Join);
  add({"aten::mul.left_t", "aten::mul.right_"}, Repeat);

  add({"aten::_set_item.t"}, Set);
  add({"aten::append.t"}, Append);
  add({"aten::insert.t"}, Insert);
  add({"aten::extend.t", "aten::add_.t"}, ExtendInPlace);
  add({"aten::mul_.t"}, RepeatInPlace);
  add({"aten::pop.t"}, Pop);
  add({"aten::Delete.t"}, Delete);
  add({"aten::clear.t"}, Clear);
  add({"aten::reverse.t"}, Reverse);
}

}  // namespace tsonnx::symbolics::lists
