#include "lib/lowering/heap.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace tsonnx::lowering {

CellId Heap::Allocate(Value content) {
  return Add({.state = {.content = std::move(content)}, .saved_in_epoch = epoch_});
}

CellId Heap::AllocateInherited(Value content) {
  return Add({.state = {.content = std::move(content), .inherited = true}, .born_before_call = true});
}

CellId Heap::Add(Cell cell) {
  cell.sound_in_family = cell.state.content.is<Poison>() ? 0 : 1;
  cells_.push_back(std::move(cell));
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

Heap::State Heap::Replace(CellId cell, State state) {
  cells_[Eldest(cell)].sound_in_family += int{!state.content.is<Poison>()} - int{IsSound(cell)};
  return std::exchange(cells_[cell].state, std::move(state));
}

void Heap::Write(CellId cell, State state) {
  Save(cell);
  Replace(cell, std::move(state));
}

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
    changes.try_emplace(cell, Replace(cell, std::move(old)));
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
  const auto [elder, younger] = std::minmax({Eldest(copy), Eldest(source)});
  if (elder == younger) return;
  cells_[younger].elder = elder;
  cells_[elder].sound_in_family += cells_[younger].sound_in_family;
}

CellId Heap::Eldest(CellId cell) {
  CellId eldest = cell;
  while (cells_[eldest].elder != kNoCell) eldest = cells_[eldest].elder;
  while (cell != eldest) cell = std::exchange(cells_[cell].elder, eldest);
  return eldest;
}

// Two cells may be one if they have a source in common. Two sources of one copy are still distinct.
void Heap::SearchAliases(CellId cell, const std::function<bool(CellId)>& goes_on_after) const {
  std::vector<CellId> found = {cell};
  absl::flat_hash_set<CellId> seen = {cell};
  for (const auto edges : {&Cell::sources, &Cell::copies}) {
    for (size_t i = 0; i < found.size(); ++i) {
      for (const CellId next : cells_[found[i]].*edges) {
        if (!seen.insert(next).second) continue;
        if (!goes_on_after(next)) return;
        found.push_back(next);
      }
    }
  }
}

std::vector<CellId> Heap::DoubtfulAliases(CellId cell) const {
  std::vector<CellId> aliases;
  SearchAliases(cell, [&](CellId alias) {
    aliases.push_back(alias);
    return true;
  });
  return aliases;
}

std::vector<CellId> Heap::SoundAliases(CellId cell) {
  const int64_t most = cells_[Eldest(cell)].sound_in_family - int{IsSound(cell)};
  std::vector<CellId> aliases;
  if (most == 0) return aliases;
  SearchAliases(cell, [&](CellId alias) {
    if (IsSound(alias)) aliases.push_back(alias);
    return std::ssize(aliases) < most;
  });
  return aliases;
}

}  // namespace tsonnx::lowering
