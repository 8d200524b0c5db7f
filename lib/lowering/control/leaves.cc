// The part of form.h that takes values apart into leaves, and puts them together again.

#include "lib/lowering/containers.h"
#include "lib/lowering/control/form.h"
#include "lib/lowering/objects.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/sizes.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

using Kind = Form::Kind;
using Next = std::function<ir::Value*(const ir::Type&)>;

ir::Type FlagType() { return ir::Type::Tensor(DType::kBool, Dims{}); }

ir::Type ColumnType(const Form& item) {
  if (item.kind == Kind::kNumber) return ir::Type::Tensor(item.type.dtype, Dims{Dim::Unknown()});
  ir::Type type = item.type;
  type.sequence = true;
  return type;
}

// What a path gives for a tensor or number that it leaves unset.
ir::Value* Filler(Context& context, const ir::Type& type) {
  Dims shape;
  for (const Dim& size : type.shape.value_or(Dims(type.likely_rank, 0))) shape.emplace_back(size.known().value_or(0));
  return Full(context, shape, 0, type.dtype).value();
}

void AppendColumnsOfTable(const Form& item, const Value& columns, std::vector<Leaf>& leaves) {
  if (const auto* column = columns.get_if<Sequence>()) leaves.push_back({column->items.value(), ColumnType(item)});
  for (size_t i = 0; i < item.children.size(); ++i)
    AppendColumnsOfTable(item.children[i], columns.children()->at(i), leaves);
}

void AppendColumnsOfRows(Context& context, const Form& item, const std::vector<const Form*>& rows,
                         std::vector<Leaf>& leaves) {
  if (item.kind == Kind::kTensor || item.kind == Kind::kNumber) {
    Values items;
    for (const Form* row : rows) items.push_back(row->sample);
    const Sequence column = ToSequence(context, items, item.kind == Kind::kNumber, item.type.dtype);
    leaves.push_back({column.items.value(), ColumnType(item)});
  }
  for (size_t i = 0; i < item.children.size(); ++i) {
    std::vector<const Form*> parts;
    for (const Form* row : rows) parts.push_back(&row->children.at(i));
    AppendColumnsOfRows(context, item.children[i], parts, leaves);
  }
}

void AppendColumns(Context& context, const Form& item, const Form& list, std::vector<Leaf>& leaves) {
  if (list.kind == Kind::kRunTimeList) {
    AppendColumnsOfTable(item, list.sample.is<Table>() ? *list.sample.as<Table>().columns : list.sample, leaves);
    return;
  }
  std::vector<const Form*> rows;
  for (const Form& row : list.children) rows.push_back(&row);
  AppendColumnsOfRows(context, item, rows, leaves);
}

void AppendOptional(Context& context, const Form& payload, const Form& path, std::vector<Leaf>& leaves) {
  const bool absent = path.kind == Kind::kAnything || path.sample.is<None>();
  const bool either = path.kind == Kind::kOptional;
  const Scalar present = either ? path.sample.as<Optional>().present : Scalar(!absent);
  leaves.push_back({present.ToTensor(context, DType::kBool).value(), FlagType()});
  AppendLeaves(context, payload, either ? path.children.front() : absent ? Form{} : path, leaves);
}

Value RebuildColumns(Context& context, const Form& item, const Next& next) {
  if (item.kind == Kind::kOpaque) return item.sample;
  if (item.kind != Kind::kAggregate)
    return Sequence{Tensor(context, next(ColumnType(item))), item.kind == Kind::kNumber};
  Value columns = item.sample;
  for (size_t i = 0; i < item.children.size(); ++i)
    columns.children()->at(i) = RebuildColumns(context, item.children[i], next);
  return columns;
}

Tensor RebuildTensor(const Form& form, const Tensor& stored) {
  const Tensor& sample = form.sample.as<Tensor>();
  if (sample.quantization() != nullptr) return Tensor::Quantized(stored, *sample.quantization());
  return ir::IsComplex(sample.dtype()) ? Tensor::Complex(stored) : stored;
}

Scalar RebuildNumber(const Form& form, const Tensor& stored) {
  if (stored.dtype() == DType::kInt64) return ElementAsDim(stored, form.non_negative ? ir::kNonNegative : ir::Bounds{});
  return Scalar::Of(stored.rank() == 0 ? stored : Tensor::Complex(stored));
}

Value RebuildAggregate(Context& context, Form& form, const Next& next) {
  Values items;
  for (Form& child : form.children) items.push_back(Rebuild(context, child, next));
  if (const auto* sample = form.sample.get_if<ObjectPtr>()) {
    auto object = std::make_shared<Object>(**sample);
    auto item = items.begin();
    for (auto& [name, slot] : object->slots) slot = context.heap().Allocate(*item++);
    return object;
  }
  Value aggregate = form.sample;
  *aggregate.children() = std::move(items);
  return aggregate;
}

Value RebuildPlain(Context& context, Form& form, const Next& next) {
  switch (form.kind) {
    case Kind::kAnything:
      return Uninitialized{};
    case Kind::kPoison:
    case Kind::kOpaque:
      return form.sample;
    case Kind::kTensor: {
      ir::Value* leaf = next(form.type);
      if (!leaf->type.shape && form.ranks.size() > 1) context.rank_cases().try_emplace(leaf, form.ranks);
      return RebuildTensor(form, Tensor(context, leaf));
    }
    case Kind::kNumber:
      return RebuildNumber(form, Tensor(context, next(form.type)));
    case Kind::kAggregate:
      return RebuildAggregate(context, form, next);
    case Kind::kRunTimeList: {
      Value columns = RebuildColumns(context, form.children.front(), next);
      return columns.is<Sequence>() ? columns : Table{std::make_shared<const Value>(std::move(columns))};
    }
    case Kind::kOptional:
      break;
  }
  const Scalar present = Scalar::Of(Tensor(context, next(FlagType())));
  return Optional{present, std::make_shared<const Value>(Rebuild(context, form.children.front(), next))};
}

}  // namespace

void AppendLeaves(Context& context, const Form& form, const Form& path, std::vector<Leaf>& leaves) {
  if (form.exact) return;
  const bool unset = path.kind == Kind::kAnything;
  if (form.kind == Kind::kTensor || form.kind == Kind::kNumber) {
    const auto* number = path.sample.get_if<Scalar>();
    leaves.push_back({unset               ? Filler(context, form.type)
                      : number != nullptr ? number->ToTensor(context, number->dtype()).value()
                                          : path.sample.as<Tensor>().value(),
                      form.type});
  } else if (form.kind == Kind::kAggregate) {
    for (size_t i = 0; i < form.children.size(); ++i) {
      AppendLeaves(context, form.children[i], unset ? path : path.children.at(i), leaves);
    }
  } else if (form.kind == Kind::kRunTimeList) {
    AppendColumns(context, form.children.front(), path, leaves);
  } else if (form.kind == Kind::kOptional) {
    AppendOptional(context, form.children.front(), path, leaves);
  }
}

Value Rebuild(Context& context, Form& form, const Next& next) {
  if (form.exact) return *form.exact;
  Value plain = RebuildPlain(context, form, next);
  if (!form.on_heap || plain.is<Poison>()) return plain;

  Heap& heap = context.heap();
  Ref ref{};
  if (plain.is<Tensor>()) {
    ref = NewTensor(context, plain.as<Tensor>(), form.contiguous);
    form.stand_in = ViewOf(context, ref)->storage;
  } else {
    ref = plain.is<ObjectPtr>() ? Ref{Ref::Kind::kObject, heap.Allocate(plain)} : NewContainer(context, plain);
    form.stand_in = ref.cell;
  }
  for (const CellId cell : form.cells) heap.AddDoubt(*form.stand_in, cell);
  if (form.kind == Kind::kRunTimeList) {
    for (const CellId memory : form.item_memories) heap.AddDoubt(ItemsMemory(ref), memory);
  }
  return ref;
}

}  // namespace tsonnx::lowering
