#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lib/lowering/context.h"

namespace tsonnx::lowering {

// What a value has in common on all the paths that meet after a run-time If, or at the head of a Loop. The parts that
// differ are its leaves: they travel through the graph, and the rest stays known.
struct Form {
  enum class Kind : uint8_t {
    kAnything,     // no path has set it
    kPoison,       // the paths cannot be united
    kOpaque,       // None, a string, a module: it must be the same on all paths
    kTensor,       // one leaf
    kNumber,       // one leaf
    kAggregate,    // a tuple, list, dict or object; one child for each item
    kRunTimeList,  // one child, the form of all items; one leaf for each of the child's
    kOptional,     // one leaf for the flag, and one child
  };

  Kind kind = Kind::kAnything;
  Value sample;                // the value on one path, resolved at the top only
  std::optional<Value> exact;  // the value on every path, in which case it has no leaves
  std::vector<Form> children;

  ir::Type type;                // of a tensor or number, as stored
  std::vector<ir::Type> ranks;  // of a tensor: a type for each that it may have, if those are few
  bool non_negative = false;    // of an int
  bool contiguous = false;      // of a tensor

  // For a value behind a reference: the cells that it, and the tensors in it, are on the paths so far.
  bool on_heap = false;
  std::vector<CellId> cells;
  std::vector<CellId> item_memories;
  std::optional<CellId> stand_in;  // the cell that Rebuild last made for it
};

// The form of a value on the current path, as seen from outside the subgraph begun at `outside`.
Form Describe(Context& context, const Value& value, const Context::Checkpoint& outside);

// Makes `form` hold `other` too, and says whether that made it more general.
bool Widen(Context& context, Form& form, const Form& other);

// Gives up what `like` has given up, where the two are built alike. Takes nothing from it, so it may be out of date.
void Loosen(Form& form, const Form& like);

struct Leaf {
  ir::Value* value;
  ir::Type type;
};

// Emits the leaves that `form` asks of one of its paths.
void AppendLeaves(Context& context, const Form& form, const Form& path, std::vector<Leaf>& leaves);

// A value of this form whose leaves, in the same order, come from `next`.
Value Rebuild(Context& context, Form& form, const std::function<ir::Value*(const ir::Type&)>& next);

}  // namespace tsonnx::lowering
