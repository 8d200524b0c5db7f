#pragma once

#include <memory>
#include <optional>

#include "lib/lowering/heap.h"
#include "lib/lowering/registry.h"

namespace tsonnx::lowering {

// One view operator, kept so that it can be replayed on what its base holds later, or undone.
struct Step {
  std::shared_ptr<const Step> parent;
  const Registration* registration;
  Call call;
  size_t piece;
  const ir::Value* base;  // what the storage held when `result` was computed
  Tensor result;
  std::optional<Layout> layout;  // of `result`
};

// An earlier step of the same chain that shows the same elements in the same places, or else this one. A write costs
// as much as its chain, which `x = x.t().add_(1)` would otherwise lengthen for ever.
std::shared_ptr<const Step> Shortest(std::shared_ptr<const Step> step);

// What a tensor reference points to: a cell of storage, and the steps from that storage to this tensor.
struct View {
  CellId storage = 0;
  std::shared_ptr<const Step> step;
  bool contiguous = false;       // provably
  std::optional<Layout> layout;  // left out for a contiguous tensor that has no steps
  bool is_number = false;        // a number that only looks like a 0-d tensor
};

// A reference to a tensor that owns its storage.
Ref NewTensor(Context& context, Tensor tensor, bool contiguous);
Ref NewView(Context& context, View view);

const ViewPtr& ViewOf(Context& context, const Value& reference);  // refuses poison

// The view's elements now. Without `counts_as_read`, only its shape and dtype may be used.
Tensor ReadView(Context& context, const View& view, bool counts_as_read = true);

// Makes the view, and every other view of its storage, show these elements, which have its shape and dtype.
void WriteView(Context& context, const View& view, const Tensor& elements);

// Poisons whatever may or may not share memory with a cell that is about to change.
void PoisonDoubtfulAliases(Context& context, CellId cell);

}  // namespace tsonnx::lowering
