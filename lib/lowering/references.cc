#include "lib/lowering/references.h"

#include "lib/lowering/containers.h"
#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/sizes.h"
#include "lib/lowering/tables.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

bool HasRunTimeLength(const Value& contents) { return contents.is<Sequence>() || contents.is<Table>(); }

void CollectMemories(Context& context, const Value& value, std::vector<CellId>& memories) {
  if (const auto* ref = value.get_if<Ref>()) {
    const Value& content = context.heap().Peek(ref->cell).content;
    if (const auto* view = content.get_if<ViewPtr>()) memories.push_back((*view)->storage);
    if (HasRunTimeLength(content)) memories.push_back(ItemsMemory(*ref));
    CollectMemories(context, content, memories);
  } else if (const auto* optional = value.get_if<Optional>()) {
    CollectMemories(context, *optional->payload, memories);
  } else if (const Values* items = value.children()) {
    for (const Value& item : *items) CollectMemories(context, item, memories);
  }
}

}  // namespace

void RejectPoison(const Value& value) {
  RaiseUnless(!value.is<Uninitialized>(), "a variable is used before it is set");
  const auto* poison = value.get_if<Poison>();
  if (poison == nullptr) return;
  if (!poison->cause) throw AlreadyReported();
  throw ir::Refusal(*poison->cause);
}

Value Resolve(Context& context, const Value& value) {
  RejectPoison(value);
  if (const auto* ref = value.get_if<Ref>()) {
    if (ref->kind == Ref::Kind::kObject) return value;
    if (ref->kind == Ref::Kind::kTensor) return ReadView(context, *ViewOf(context, value));
    return Resolve(context, Contents(context, value));
  }
  if (const auto* optional = value.get_if<Optional>()) {
    return Optional{optional->present, std::make_shared<const Value>(Resolve(context, *optional->payload))};
  }
  Value resolved = value;
  if (Values* items = resolved.children()) {
    for (Value& item : *items) item = Resolve(context, item);
  }
  return resolved;
}

Ref NewContainer(Context& context, Value contents, bool inherited) {
  Heap& heap = context.heap();
  const auto allocate = inherited ? &Heap::AllocateInherited : &Heap::Allocate;
  const Ref::Kind kind = contents.is<Dict>() ? Ref::Kind::kDict : Ref::Kind::kList;
  const Ref ref{kind, (heap.*allocate)(std::move(contents))};
  (heap.*allocate)(None{});
  return ref;
}

Value Allocate(Context& context, Value value) {
  if (value.is<Tensor>()) return NewTensor(context, value.as<Tensor>(), /*contiguous=*/true);
  if (value.is<Record>()) return value;
  if (const auto* optional = value.get_if<Optional>()) {
    return Optional{optional->present, std::make_shared<const Value>(Allocate(context, *optional->payload))};
  }
  if (Values* items = value.children()) {
    for (Value& item : *items) item = Allocate(context, std::move(item));
  }
  if (value.is<List>() || value.is<Dict>() || HasRunTimeLength(value)) return NewContainer(context, std::move(value));
  return value;
}

const Value& Contents(Context& context, const Value& reference) {
  RejectPoison(reference);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a temporary argument is always a Ref
  if (!reference.is<Ref>()) return reference;
  const Ref& ref = reference.as<Ref>();
  const Value& contents = context.heap().Read(ref.cell);
  RejectPoison(contents);
  if (IsPartOfTable(contents)) return Contents(context, CopyOutOfTable(context, contents));
  if (HasRunTimeLength(contents)) RejectPoison(context.heap().Peek(ItemsMemory(ref)).content);
  return contents;
}

Value& EditContents(Context& context, const Value& reference) {
  Contents(context, reference);
  const CellId cell = reference.as<Ref>().cell;
  PoisonDoubtfulAliases(context, cell);
  return context.heap().Edit(cell);
}

std::vector<CellId> MemoriesIn(Context& context, const Value& value) {
  std::vector<CellId> memories;
  CollectMemories(context, value, memories);
  return memories;
}

void MayShareMemory(Context& context, const Value& copy, const Value& source) {
  const std::vector<CellId> sources = MemoriesIn(context, source);
  std::vector<CellId> copies = MemoriesIn(context, copy);
  // A static list that is about to become a Sequence takes on its own items too.
  if (const auto* list = copy.get_if<Ref>(); list != nullptr && list->kind == Ref::Kind::kList) {
    if (context.heap().Peek(list->cell).content.is<List>()) copies.push_back(ItemsMemory(*list));
  }
  for (const CellId to : copies) {
    for (const CellId from : sources) context.heap().AddDoubt(to, from);
  }
}

Sequence ToSequence(Context& context, const Values& items, bool of_numbers, DType dtype) {
  if (items.empty()) {
    return {of_numbers ? Full(context, {0}, 0, dtype) : Emit(context, "SequenceEmpty", {}, {{"dtype", dtype}}),
            of_numbers};
  }
  if (!of_numbers) {
    std::vector<Input> tensors;
    for (const Value& item : items) tensors.emplace_back(item.as<Tensor>());
    return {Emit("SequenceConstruct", tensors), false};
  }
  const DType common = items.front().as<Scalar>().dtype();
  Dims integers;
  Tensors others;
  for (const Value& item : items) {
    if (common == DType::kInt64) {
      integers.push_back(item.as<Scalar>().ToDim());
    } else {
      others.push_back(item.as<Scalar>().ToTensor(context, common));
    }
  }
  return {others.empty() ? IntsTensor(context, integers) : Stack(others, 0), true};
}

Dim Length(const Sequence& sequence) {
  if (sequence.of_numbers) return sequence.items.size(0);
  return ElementAsDim(Emit("SequenceLength", {sequence.items}), ir::kSizeBounds);
}

Value ItemAt(const Sequence& sequence, const Dim& index) {
  if (sequence.of_numbers) return Scalar::Of(Select(sequence.items, 0, index));
  return Emit("SequenceAt", {sequence.items, IntTensor(sequence.items.context(), index)});
}

std::optional<Layout> LayoutOf(Context& context, const Value& reference) {
  const View& view = *ViewOf(context, reference);
  if (view.step || !view.contiguous) return view.layout;
  const Tensor tensor = ReadView(context, view, /*counts_as_read=*/false);
  if (!tensor.has_rank()) return std::nullopt;
  return Layout{.strides = ir::ContiguousStrides(tensor.shape())};
}

ir::Truth IsContiguous(const Dims& shape, const std::optional<Layout>& layout) {
  if (!layout) return ir::Truth::kUnknown;
  const Dims expected = ir::ContiguousStrides(shape);
  ir::Truth answer = ir::Truth::kYes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return ir::Truth::kYes;
    if (shape[axis] == 1 || layout->strides[axis] == expected[axis] || answer == ir::Truth::kNo) continue;
    const bool differs =
        ir::Provably(Greater(shape[axis], 1)) && ir::Provably(NotEqual(layout->strides[axis], expected[axis]));
    answer = differs ? ir::Truth::kNo : ir::Truth::kUnknown;
  }
  // An empty tensor is contiguous whatever its strides are, but nothing can be written to it either.
  return answer;
}

Value StorageOf(Context& context, const Value& reference) {
  if (!LayoutOf(context, reference)) {
    ir::RefuseWithHint("it depends on how a tensor lies in memory, which is not known here",
                       "call contiguous() on the tensor first");
  }
  return NewView(context, {.storage = ViewOf(context, reference)->storage, .contiguous = true});
}

}  // namespace tsonnx::lowering
