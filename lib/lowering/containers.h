#pragma once

#include <vector>

#include "lib/lowering/heap.h"

// How lists and dicts lie on the heap. Symbolics need only references.h.

namespace tsonnx::lowering {

// A reference to a new cell that holds a List, Sequence, Table or Dict as it is.
Ref NewContainer(Context& context, Value contents, bool inherited = false);

// The cell that stands for the memory of a list's items once it has a run-time length. It only ever holds poison.
inline CellId ItemsMemory(const Ref& list) { return list.cell + 1; }

// The storage of every tensor inside a value.
std::vector<CellId> MemoriesIn(Context& context, const Value& value);

}  // namespace tsonnx::lowering
