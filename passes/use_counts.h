#pragma once

#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// How often each value was an input of a node or an output of a graph, when this was made.
class UseCounts {
 public:
  explicit UseCounts(const ir::Model& model);

  int operator()(const ir::Value* value) const {
    return value->serial < std::ssize(counts_) ? counts_[value->serial] : 0;
  }
  bool IsShared(const ir::Value* value) const { return (*this)(value) > 1; }

 private:
  void Count(const ir::Graph& graph);

  std::vector<int> counts_;  // by serial
};

}  // namespace tsonnx::passes
