#include "lib/lowering/control/crossing.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "lib/lowering/containers.h"

namespace tsonnx::lowering {
namespace {

void VisitDeeply(Form& form, const std::function<void(Form&)>& visit) {
  visit(form);

  for (Form& child : form.children) VisitDeeply(child, visit);
}

}  // namespace

Crossing::Crossing(Context& context, const Values& values, const Context::Checkpoint& outside) : context_(&context) {
  for (const Value& value : values) values_.push_back(Describe(context, value, outside));
}

void Crossing::AddCell(CellId cell, const Context::Checkpoint& outside) {
  const Heap::State state = context_->heap().Peek(cell);
  Form form = Describe(*context_, state.content, outside);
  if (state.content.is<List>()) form.item_memories = MemoriesIn(*context_, state.content);
  cells_.insert_or_assign(cell, Cell{std::move(form), state.inherited});
}

std::vector<CellId> Crossing::cells() const {
  std::vector<CellId> ids;
  for (const auto& [id, cell] : cells_) ids.push_back(id);
  return ids;
}

bool Crossing::Widen(const Crossing& path) {
  bool widened = false;
  for (size_t i = 0; i < values_.size(); ++i) widened |= lowering::Widen(*context_, values_[i], path.values_.at(i));
  for (auto& [id, cell] : cells_) {
    const Cell& other = path.cells_.at(id);
    widened |= lowering::Widen(*context_, cell.form, other.form);
    cell.inherited |= other.inherited;
  }
  return widened;
}

void Crossing::Loosen(const Crossing& like) {
  if (values_.size() != like.values_.size()) return;
  for (size_t i = 0; i < values_.size(); ++i) lowering::Loosen(values_[i], like.values_[i]);
  for (auto& [id, cell] : cells_) {
    if (like.HasCell(id)) lowering::Loosen(cell.form, like.cells_.at(id).form);
  }
}

std::vector<Leaf> Crossing::Leaves(const Crossing& path) const {
  std::vector<Leaf> leaves;
  for (size_t i = 0; i < values_.size(); ++i) AppendLeaves(*context_, values_[i], path.values_.at(i), leaves);
  for (const auto& [id, cell] : cells_) AppendLeaves(*context_, cell.form, path.cells_.at(id).form, leaves);
  return leaves;
}

Values Crossing::Rebuild(const std::function<ir::Value*(const ir::Type&)>& next) {
  Heap& heap = context_->heap();
  Values values;
  for (Form& form : values_) values.push_back(lowering::Rebuild(*context_, form, next));
  for (auto& [id, cell] : cells_) {
    heap.Write(id, {.content = lowering::Rebuild(*context_, cell.form, next), .inherited = cell.inherited});
    if (cell.form.kind != Form::Kind::kRunTimeList || cell.form.on_heap) continue;
    for (const CellId memory : cell.form.item_memories) heap.AddDoubt(ItemsMemory({Ref::Kind::kList, id}), memory);
  }
  return values;
}

void Crossing::ForEachForm(const std::function<void(Form&)>& visit) {
  for (Form& form : values_) VisitDeeply(form, visit);
  for (auto& [id, cell] : cells_) VisitDeeply(cell.form, visit);
}

bool Crossing::FindsNewAliases(const Context::Checkpoint& outside) {
  Heap& heap = context_->heap();
  absl::flat_hash_set<CellId> stand_ins;
  ForEachForm([&](const Form& form) {
    if (form.stand_in) stand_ins.insert(*form.stand_in);
  });
  const auto count_aliases = [&] {
    int64_t count = 0;
    for (const CellId stand_in : stand_ins) {
      count += std::ranges::count_if(heap.DoubtfulAliases(stand_in), [&](CellId alias) {
        return heap.Predates(alias, outside.heap) || stand_ins.contains(alias);
      });
    }
    return count;
  };
  const int64_t before = count_aliases();
  ForEachForm([&](const Form& form) {
    if (!form.stand_in) return;
    for (const CellId cell : form.cells) heap.AddDoubt(*form.stand_in, cell);
  });
  return count_aliases() != before;
}

void Crossing::ForgetReportedPoison() {
  ForEachForm([](Form& form) {
    if (form.kind == Form::Kind::kPoison && !form.sample.as<Poison>().cause) form = {};
  });
}

void AssumeUnreachable(Context& context, const Raised& raised) {
  context.diagnostics().assumptions.push_back(context.Blame(raised.diagnostic()));
}

}  // namespace tsonnx::lowering
