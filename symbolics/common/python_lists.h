#pragma once

#include "symbolics/common/prelude.h"

// Lists on the heap. A list stays a static List as long as its length and the places of its items are known.

namespace tsonnx::symbolics::python {

// What the list holds, as a Sequence. An empty List takes after `like`, which is an item or another list.
Sequence ReadSequence(Context& context, const Value& list, const Value& like = None{});

// Makes `sequence` the contents of a list. `additions` holds the references that went into it.
void WriteSequence(Context& context, const Value& list, const Sequence& sequence, const Value& additions = None{});

// In all of these, an index may count from the end.
Value GetItem(Context& context, const Value& list, const Dim& index);
void SetItem(Context& context, const Value& list, const Dim& index, const Value& item);
void InsertItem(Context& context, const Value& list, const Dim& index, const Value& item);  // clamps the index
void EraseItem(Context& context, const Value& list, const Dim& index);

// The items that [start:end:step] takes, by the arguments of those names.
struct Progression {
  Dim first;
  Dim step;
  Dim count;
};
Progression ReadSlice(Call& call, const Dim& length);

}  // namespace tsonnx::symbolics::python
