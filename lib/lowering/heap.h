#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// Everything mutable: tensor storage, tensor objects, lists, dicts and attributes, one cell each. Writes can be undone
// back to a mark; cells are never freed and their ids never reused.
class Heap {
 public:
  struct State {
    Value content;
    bool inherited = false;  // may still be what the cell held before this call of the model
  };
  using Changes = std::map<CellId, State>;
  struct Mark {
    size_t writes = 0;
    CellId cells = 0;
  };

  CellId Allocate(Value content);
  // A cell that existed before the call, however late the walk comes across it: a module's attribute or weight.
  CellId AllocateInherited(Value content);

  const Value& Read(CellId cell);
  const State& Peek(CellId cell) const { return cells_[cell].state; }  // does not count as a read
  void Write(CellId cell, State state);
  void Write(CellId cell, Value content) { Write(cell, State{.content = std::move(content)}); }
  // For a change in place, such as append, which copies the content only if a mark may need the old one. It
  // may neither add nor remove poison.
  Value& Edit(CellId cell);

  // Whether the program may have seen what an inherited cell held before the call.
  bool InheritanceWasRead(CellId cell) const { return cells_[cell].inherited_reads > 0; }
  void DiscountRead(CellId cell);  // the latest one used nothing but the shape

  Mark NewMark();
  bool Predates(CellId cell, const Mark& mark) const { return cell < mark.cells || cells_[cell].born_before_call; }
  std::vector<CellId> WrittenSince(const Mark& mark) const;  // those that predate it, in order of id
  // Restores the cells that predate the mark, and returns what those that were written held until now.
  Changes Undo(const Mark& mark);
  void Apply(const Changes& changes);

  // Notes that `copy` may or may not be the same memory as `source`.
  void AddDoubt(CellId copy, CellId source);
  // Every other cell that may be the same memory as this one.
  std::vector<CellId> DoubtfulAliases(CellId cell) const;
  // Those of them that hold no poison. It looks no further once it has met all that there can be.
  std::vector<CellId> SoundAliases(CellId cell);

 private:
  static constexpr CellId kNoCell = -1;

  struct Cell {
    State state;
    bool born_before_call = false;
    int64_t inherited_reads = 0;
    int64_t saved_in_epoch = -1;
    std::vector<CellId> sources;
    std::vector<CellId> copies;
    // Cells that doubts connect form a family, as a union-find forest.
    CellId elder = kNoCell;
    int64_t sound_in_family = 0;  // of the eldest: how many hold no poison
  };

  CellId Add(Cell cell);
  State& Save(CellId cell);
  State Replace(CellId cell, State state);
  bool IsSound(CellId cell) const { return !cells_[cell].state.content.is<Poison>(); }
  CellId Eldest(CellId cell);
  void SearchAliases(CellId cell, const std::function<bool(CellId)>& goes_on_after) const;

  std::deque<Cell> cells_;
  std::vector<std::pair<CellId, State>> log_;
  int64_t epoch_ = 0;  // advances at each mark and undo; a cell is logged once per epoch
};

}  // namespace tsonnx::lowering
