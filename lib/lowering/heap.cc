#include "lib/lowering/heap.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace tsonnx::lowering {

CellId Heap::Allocate(Value content) {
  cells_.push_back({.state = {.content = std::move(content)}, .saved_in_epoch = epoch_});
  return static_cast<CellId>(cells_.size() - 1);
}

CellId Heap::AllocateInherited(Value content) {
  cells_.push_back({.state = {.content = std::move(content), .inherited = true}, .born_before_call = true});
  return static_cast<CellId>(cells_.size() - 1);
}

const Value& Heap::Read(CellId cell) {
  Cell& found = cells_[cell];
  if (found.state.inherited) ++found.inherited_reads;
  return found.state.content;
}

void Heap::DiscountRead(CellId cell) {
  if (cells_[cell].state.inherited) --cells_[cell].inherited_reads;
}

Heap::State& Heap::Save(CellId cell) {
  Cell& found = cells_[cell];
  if (std::exchange(found.saved_in_epoch, epoch_) != epoch_) log_.emplace_back(cell, found.state);
  return found.state;
}

void Heap::Write(CellId cell, State state) { Save(cell) = std::move(state); }

Value& Heap::Edit(CellId cell) {
  Read(cell);
  return Save(cell).content;
}

Heap::Mark Heap::NewMark() {
  ++epoch_;
  return {.writes = log_.size(), .cells = static_cast<CellId>(cells_.size())};
}

std::vector<CellId> Heap::WrittenSince(const Mark& mark) const {
  std::vector<CellId> written;
  for (size_t i = mark.writes; i < log_.size(); ++i) {
    if (Predates(log_[i].first, mark)) written.push_back(log_[i].first);
  }
  std::ranges::sort(written);
  written.erase(std::ranges::unique(written).begin(), written.end());
  return written;
}

Heap::Changes Heap::Undo(const Mark& mark) {
  Changes changes;
  for (; log_.size() > mark.writes; log_.pop_back()) {
    auto& [cell, old] = log_.back();
    if (!Predates(cell, mark)) continue;
    changes.try_emplace(cell, std::exchange(cells_[cell].state, std::move(old)));
  }
  ++epoch_;
  return changes;
}

void Heap::Apply(const Changes& changes) {
  for (const auto& [cell, state] : changes) Write(cell, state);
}

void Heap::AddDoubt(CellId copy, CellId source) {
  std::vector<CellId>& sources = cells_[copy].sources;
  if (copy == source || (!sources.empty() && sources.back() == source)) return;
  sources.push_back(source);
  cells_[source].copies.push_back(copy);
}

// Two cells may be one if they have a source in common. Two sources of one copy are still distinct.
std::vector<CellId> Heap::DoubtfulAliases(CellId cell) const {
  if (cells_[cell].sources.empty() && cells_[cell].copies.empty()) return {};
  std::vector<CellId> found = {cell};
  absl::flat_hash_set<CellId> seen = {cell};
  for (const auto edges : {&Cell::sources, &Cell::copies}) {
    for (size_t i = 0; i < found.size(); ++i) {
      for (const CellId next : cells_[found[i]].*edges) {
        if (seen.insert(next).second) found.push_back(next);
      }
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace tsonnx::lowering
