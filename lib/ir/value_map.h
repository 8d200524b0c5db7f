#pragma once

#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::ir {

// A T for each value that the model has when this is made. Values that are near in the graph are near here too, which
// a hash table would undo.
template <typename T>
class ValueMap {
 public:
  explicit ValueMap(const Model& model) : items_(model.last_serial() + 1) {}

  bool covers(const Value* value) const { return value->serial < std::ssize(items_); }
  decltype(auto) operator[](const Value* value) { return items_[value->serial]; }
  decltype(auto) operator[](const Value* value) const { return items_[value->serial]; }

 private:
  std::vector<T> items_;
};

}  // namespace tsonnx::ir
