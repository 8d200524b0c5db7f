#pragma once

#include <functional>
#include <map>
#include <vector>

#include "lib/lowering/control/form.h"
#include "lib/lowering/environment.h"

namespace tsonnx::lowering {

// Everything that crosses the edge of a subgraph: some values, and the cells that were written inside.
class Crossing {
 public:
  // Describes the current path.
  Crossing(Context& context, const Values& values, const Context::Checkpoint& outside);
  void AddCell(CellId cell, const Context::Checkpoint& outside);
  bool HasCell(CellId cell) const { return cells_.contains(cell); }
  std::vector<CellId> cells() const;
  void CopyCell(CellId cell, const Crossing& from) { cells_.emplace(cell, from.cells_.at(cell)); }

  // Each of these takes a path with the same cells.
  bool Widen(const Crossing& path);
  std::vector<Leaf> Leaves(const Crossing& path) const;

  // Loosens each form like its counterpart, if it has one.
  void Loosen(const Crossing& like);

  // Writes the cells and returns the values.
  Values Rebuild(const std::function<ir::Value*(const ir::Type&)>& next);

  // Lets what Rebuild made stand for all that Widen has seen since, and says whether two things that the body can
  // reach may now share memory and could not before.
  bool FindsNewAliases(const Context::Checkpoint& outside);

  // Forgets the poison of errors that were reported, as if those values were unset.
  void ForgetReportedPoison();

 private:
  struct Cell {
    Form form;
    bool inherited;
  };

  void ForEachForm(const std::function<void(Form&)>& visit);

  Context* context_;
  std::vector<Form> values_;
  std::map<CellId, Cell> cells_;
};

// Records that the path which raised is taken never to run.
void AssumeUnreachable(Context& context, const Raised& raised);

}  // namespace tsonnx::lowering
