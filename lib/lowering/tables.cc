#include "lib/lowering/tables.h"

#include <algorithm>

#include "lib/lowering/containers.h"
#include "lib/lowering/context.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

constexpr std::string_view kRow = "an item of a list of run-time length";
constexpr std::string_view kWindow = "a slice of a list of run-time length";

// The rows [start, start + length) of a table; a single row has no length.
struct Part {
  Ref table;
  Dim start;
  std::optional<Dim> length;

  static Part Of(const Record& record) {
    const Values& fields = record.fields;
    return {fields[0].as<Ref>(), fields[1].as<Scalar>().ToDim(),
            record.type == kRow ? std::nullopt : std::optional(fields[2].as<Scalar>().ToDim())};
  }
  Record ToRecord() const {
    return {.type = std::string(length ? kWindow : kRow), .fields = {table, start, length.value_or(1)}};
  }
};

// Builds a value of the columns' form from each column and the part of `row` that belongs in it.
Value Zip(const Value& columns, const Value& row, const std::function<Value(const Sequence&, const Value&)>& leaf) {
  if (const auto* column = columns.get_if<Sequence>()) return leaf(*column, row);
  Value result = columns;
  Values* items = result.children();
  const bool fits = items == nullptr
                        ? Identical(columns, row)
                        : row.children() != nullptr && row.children()->size() == items->size() &&
                              (!row.is<Dict>() || Identical(List{row.as<Dict>().keys}, List{columns.as<Dict>().keys}));
  ir::Require(fits, "the items of a list of run-time length must all have the same keys, lengths and strings");
  for (size_t i = 0; items != nullptr && i < items->size(); ++i)
    (*items)[i] = Zip((*items)[i], row.children()->at(i), leaf);
  return result;
}

Value RowAt(const Value& columns, const Dim& index) {
  return Zip(columns, columns, [&](const Sequence& column, const Value&) { return ItemAt(column, index); });
}

// The column with `item` in the place of `removed` items at `index`.
Sequence Spliced(const Sequence& column, const Dim& index, bool removed, const Value& item) {
  const Tensor& items = column.items;
  Context& context = items.context();
  if (column.of_numbers) {
    Tensors pieces = {Slice(items, 0, 0, index), Unsqueeze(item.as<Scalar>().ToTensor(context, items.dtype()), 0)};
    if (removed) pieces.push_back(Slice(items, 0, index + 1));
    return {Concat(pieces, 0), true};
  }
  if (!removed) return {Emit("SequenceInsert", {items, item.as<Tensor>()}), false};
  const Tensor inserted = Emit("SequenceInsert", {items, item.as<Tensor>(), IntTensor(context, index)});
  return {Emit("SequenceErase", {inserted, IntTensor(context, index + 1)}), false};
}

// Replaces the row at `index`, or appends one.
void Store(Context& context, const Ref& table, const std::optional<Dim>& index, const Value& row) {
  const Value columns = Zip(*Contents(context, table).as<Table>().columns, Resolve(context, row),
                            [&](const Sequence& column, const Value& item) {
                              return Spliced(column, index.value_or(kEnd), index.has_value(), item);
                            });
  EditContents(context, table) = Table{std::make_shared<const Value>(columns)};
  MayShareMemory(context, table, row);
}

// The table holds copies, so the lists and dicts that went into it must not be used again.
void MarkMoved(Context& context, const Value& value) {
  const auto* ref = value.get_if<Ref>();
  if (ref != nullptr && ref->kind == Ref::Kind::kTensor) return;
  if (const Values* items = Contents(context, value).children()) {
    for (const Value& item : *items) MarkMoved(context, item);
  }
  if (ref == nullptr) return;
  context.heap().Write(ref->cell,
                       Poison{std::make_shared<const ir::Diagnostic>(context.Blame(
                           {.reason = "a list or dict is used again after it went into a list of run-time length",
                            .hint = "append a copy of it"}))});
}

Value Item(Context& context, const Part& rows, const Dim& index) {
  const Dim wrapped = ir::Provably(GreaterOrEqual(index, 0)) ? index : Mod(index, *rows.length);
  const Record row = Part{.table = rows.table, .start = rows.start + wrapped}.ToRecord();
  const Value& columns = *Contents(context, rows.table).as<Table>().columns;
  if (columns.is<Tuple>()) return CopyOutOfTable(context, row);
  Ref reference = NewContainer(context, row);
  if (columns.is<Dict>()) reference.kind = Ref::Kind::kDict;
  return reference;
}

Value CallOnRows(Call& call, const Part& rows, bool whole) {
  const std::string& name = call.schema().name;
  if (name == "aten::len") return *rows.length;
  if (name == "aten::__getitem__") return Item(call, rows, call.dim("idx"));
  if (name == "aten::slice" && call.dim("step") == 1) {
    const ir::SliceRange range = ir::ResolveSlice(*rows.length, call.dim("start", 0), call.dim("end", kEnd), 1);
    return NewContainer(call, Part{rows.table, rows.start + range.start, range.length}.ToRecord());
  }
  if (name != "aten::append" || !whole) {
    ir::RefuseWithHint("a list of containers of run-time length supports only append, len, indexing and slicing",
                       "make static the axis that its length comes from");
  }
  Store(call, rows.table, std::nullopt, call.value(1));
  MarkMoved(call, call.value(1));
  return rows.table;
}

// Nested lists and dicts come out as copies, so a change to one must not go unnoticed.
void DoubtContainers(Context& context, const Value& value, CellId memory) {
  const Values* items = Contents(context, value).children();
  if (items == nullptr) return;
  for (const Value& item : *items) {
    const auto* ref = item.get_if<Ref>();
    if (ref != nullptr && ref->kind == Ref::Kind::kTensor) continue;
    if (ref != nullptr) context.heap().AddDoubt(ref->cell, memory);
    DoubtContainers(context, item, memory);
  }
}

}  // namespace

bool IsPartOfTable(const Value& contents) { return contents.is<Record>(); }

Value CopyOutOfTable(Context& context, const Value& part) {
  const Part rows = Part::Of(part.as<Record>());
  ir::Require(!rows.length, kWindow, " can only be indexed and iterated over");
  const Value row = Allocate(context, RowAt(*Contents(context, rows.table).as<Table>().columns, rows.start));
  MayShareMemory(context, row, rows.table);
  DoubtContainers(context, row, ItemsMemory(rows.table));
  return row;
}

Dim Length(const Table& table) {
  std::optional<Dim> length;
  Zip(*table.columns, *table.columns, [&](const Sequence& column, const Value&) {
    if (!length) length = Length(column);
    return column;
  });
  return length.value();
}

std::optional<Value> CallOnTable(Call& call, const std::function<Value(Values)>& run_static) {
  const Ref* self = call.size() > 0 ? call.arguments().front().get_if<Ref>() : nullptr;
  if (self == nullptr || call.schema().name.starts_with("aten::__is")) return std::nullopt;
  Context& context = call;
  const Value& contents = context.heap().Peek(self->cell).content;
  if (contents.is<Table>()) return CallOnRows(call, {*self, 0, Length(Contents(context, *self).as<Table>())}, true);
  if (!IsPartOfTable(contents)) return std::nullopt;

  const Part part = Part::Of(contents.as<Record>());
  if (part.length) return CallOnRows(call, part, false);
  Values arguments = call.arguments();
  const Value row = arguments.front() = CopyOutOfTable(context, contents);
  const Value result = run_static(std::move(arguments));
  if (call.schema().arguments.front().is_written) Store(context, part.table, part.start, row);
  return Identical(result, row) ? *self : result;
}

}  // namespace tsonnx::lowering
