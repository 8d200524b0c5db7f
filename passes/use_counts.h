#pragma once

#include "lib/ir/graph.h"
#include "lib/ir/value_map.h"

namespace tsonnx::passes {

// How often each value was an input of a node or an output of a graph, when this was made.
class UseCounts {
 public:
  explicit UseCounts(const ir::Model& model);

  int operator()(const ir::Value* value) const { return counts_.covers(value) ? counts_[value] : 0; }
  bool IsShared(const ir::Value* value) const { return (*this)(value) > 1; }

 private:
  void Count(const ir::Graph& graph);

  ir::ValueMap<int> counts_;
};

}  // namespace tsonnx::passes
