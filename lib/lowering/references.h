#pragma once

#include <optional>

#include "lib/lowering/heap.h"
#include "lib/lowering/registry.h"
#include "lib/lowering/value.h"

// Between plain values and the references that the walk holds. For operators registered OnHeap.

namespace tsonnx::lowering {

// What a value holds right now, with no Ref left inside but those to objects. Refuses poison.
Value Resolve(Context& context, const Value& value);

// Puts each plain tensor, list and dict inside a value into a new cell. A Ref stays as it is, so a new list of old
// references shares its elements, as in Python. The dispatcher does this to every result.
Value Allocate(Context& context, Value value);

// The List, Sequence or Dict behind a reference; the items of a List or Dict are still references. Refuses poison.
const Value& Contents(Context& context, const Value& reference);
Value& EditContents(Context& context, const Value& reference);

// A Sequence holds copies where Python shares. Call this when a tensor or list `copy` takes from, or stands for,
// a tensor or list `source`: a later write that would show the difference is then refused.
void MayShareMemory(Context& context, const Value& copy, const Value& source);

// Throws the refusal that poison stands for.
void RejectPoison(const Value& value);

// A list of tensors or numbers as a Sequence. `items` is resolved, and `dtype` is used if it is empty.
Sequence ToSequence(Context& context, const Values& items, bool of_numbers, DType dtype);
Dim Length(const Sequence& sequence);
Value ItemAt(const Sequence& sequence, const Dim& index);  // a Tensor or Scalar; the index may count from the end

// Of a tensor reference: its strides and offset if they are known, and the flat storage that they index.
std::optional<Layout> LayoutOf(Context& context, const Value& reference);
ir::Truth IsContiguous(const Dims& shape, const std::optional<Layout>& layout);
// A reference to all of the storage behind a tensor reference, as a contiguous tensor. Refuses an unknown layout.
Value StorageOf(Context& context, const Value& reference);

}  // namespace tsonnx::lowering
