#pragma once

#include <vector>

#include "lib/ir/graph.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {

// A value as a number times other values, however the products, quotients and powers were grouped.
struct Factored {
  double coefficient = 1;
  std::vector<ir::Value*> factors;

  // Whether this is `number` times x to the power, with a number as close as people write it.
  bool Is(double number, const ir::Value* x, size_t power = 1) const;
};

// Looks into the value itself, and further only into what nothing else uses.
Factored Factor(ir::Value* value, const UseCounts& uses);

bool IsAbout(double a, double b);

// The other operand of an Add of this constant number, or null.
ir::Value* AddedTo(double number, const ir::Value* sum);

}  // namespace tsonnx::passes
