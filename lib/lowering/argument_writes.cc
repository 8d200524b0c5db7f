#include "lib/lowering/argument_writes.h"

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

// Whether `part` is the value, or anywhere inside it.
bool Holds(const Heap& heap, const Value& value, const Value& part) {
  if (Identical(value, part)) return true;
  if (const auto* optional = value.get_if<Optional>()) return Holds(heap, *optional->payload, part);
  if (const auto* ref = value.get_if<Ref>()) return Holds(heap, heap.Peek(ref->cell).content, part);
  const Values* items = value.children();
  return items != nullptr && std::ranges::any_of(*items, [&](const Value& item) { return Holds(heap, item, part); });
}

}  // namespace

void ArgumentWrites::Watch(const Value& argument, const std::string& name) {
  if (const auto* optional = argument.get_if<Optional>()) return Watch(*optional->payload, name);
  const auto* ref = argument.get_if<Ref>();
  if (ref == nullptr) return;
  const Heap& heap = context_.heap();
  const Value& object = heap.Peek(ref->cell).content;
  const CellId memory = object.is<ViewPtr>() ? object.as<ViewPtr>()->storage : ItemsMemory(*ref);
  watched_.push_back({name, *ref, object, memory, heap.Peek(memory).content});
}

std::vector<std::pair<std::string, Ref>> ArgumentWrites::Unseen(const Value& result) {
  std::vector<std::pair<std::string, Ref>> unseen;
  const Heap& heap = context_.heap();
  for (const Watched& watched : watched_) {
    const Value& object = heap.Peek(watched.reference.cell).content;
    const Value& elements = heap.Peek(watched.memory).content;
    const bool same_object = Identical(object, watched.object);
    if ((same_object && Identical(elements, watched.elements)) || Holds(heap, result, watched.reference)) continue;
    if (same_object && elements.is<Tensor>() && Holds(heap, Resolve(context_, result), elements)) continue;
    unseen.emplace_back(watched.name, watched.reference);
  }
  return unseen;
}

}  // namespace tsonnx::lowering
