#pragma once

#include "lib/lowering/registry.h"

namespace tsonnx::lowering {

// The entry that serves an operator: its own, or for an in-place or out= form that of its functional twin.
const Registration* FindSymbolic(const Registry& registry, const Schema& schema);

// For an operator that has no such entry, or a node that has no schema.
[[noreturn]] void RefuseUnsupported(const Registry& registry, const Schema* schema);

// What an operator that failed would have written must not look unchanged: that could decide a later branch wrongly.
void PoisonWrites(Context& context, const Schema& schema, const Values& arguments);

// Lowers one operator. Arguments and results are as the walk holds them, with references; this sees to the aliasing
// and the writes that the schema and the registration describe. Several results are a Tuple.
Value Dispatch(Context& context, const Registration& registration, const Schema& schema, const Values& arguments,
               std::optional<int64_t> unpacked_count);

}  // namespace tsonnx::lowering
