#pragma once

#include "lib/ir/graph.h"
#include "lib/ir/value_map.h"

namespace tsonnx::passes {

// How often each value was an input of a node or an output of a graph, when this was made.
class UseCounts {
 public:
  explicit UseCounts(const ir::Model& model);

  int operator()(const ir::Value* value) const { return uses_.covers(value) ? uses_[value].count : 0; }

  // By several readers, or by the trips of a loop that it is computed before. A reader that took over its work would
  // repeat it.
  bool IsShared(const ir::Value* value) const {
    return uses_.covers(value) && (uses_[value].count > 1 || uses_[value].in_inner_loop);
  }

 private:
  struct Uses {
    int count = 0;
    int loop_depth = 0;  // of the node that computes the value
    bool in_inner_loop = false;
  };

  void Count(const ir::Graph& graph, int loop_depth);

  ir::ValueMap<Uses> uses_;
};

}  // namespace tsonnx::passes
