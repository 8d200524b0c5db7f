#pragma once

#include <functional>
#include <optional>

#include "lib/lowering/call.h"

// Lists of containers whose length is known only at run time, such as a detector's one dict for each image.
//
// A Table only ever grows at its end. So an item that is a list or dict, and a slice, can be references into it: they
// read through, and a change to an item is written back. A list or dict that is appended moves into the table.

namespace tsonnx::lowering {

// Runs a list or dict operator whose first argument is a table or a part of one; gives nothing for any other.
// `run_static` runs the operator's own symbolic on other arguments.
std::optional<Value> CallOnTable(Call& call, const std::function<Value(Values)>& run_static);

// Whether a cell's contents refer into a table, and a reference to a copy of what they refer to.
bool IsPartOfTable(const Value& contents);
Value CopyOutOfTable(Context& context, const Value& part);

Dim Length(const Table& table);

}  // namespace tsonnx::lowering
