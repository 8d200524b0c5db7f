#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "lib/ir/graph.h"

namespace tsonnx::passes {

using ValueSet = absl::flat_hash_set<const ir::Value*>;

// A question about one input of a node.
using InputTest = absl::FunctionRef<bool(const ir::Node& node, size_t input)>;

// The inputs for which the answer is yes, in subgraphs too.
std::vector<const ir::Value*> InputsWhere(const ir::Model& model, InputTest test);

// How far a property of values spreads: through each node that `carries` it from an input to its outputs, and through
// every If and Loop.
class Flow {
 public:
  Flow(const ir::Model& model, InputTest carries);

  // Both include the values that they start from.
  ValueSet Upstream(std::vector<const ir::Value*> start) const;
  ValueSet Downstream(std::vector<const ir::Value*> start) const;

 private:
  using Edge = std::pair<const ir::Value*, const ir::Value*>;  // from, to

  void AddLoop(const ir::Node& loop);
  static ValueSet Reach(std::vector<Edge> edges, std::vector<const ir::Value*> pending);

  std::vector<Edge> edges_;
};

// A convolution, product or recurrence with a weight. Each of its results mixes many inputs, so that what was special
// about one of them is gone.
bool IsLearnedLayer(const ir::Node& node);

// The weight that a value is, once a few nodes that move, scale or convert it are skipped; or null.
const ir::Value* WeightBehind(const ir::Value* value);

// Whether the results are elements of the inputs, unchanged.
bool OnlyMoves(const ir::Node& node);

// Whether an input decides the floating-point elements of the results, short of a learned layer.
bool ReachesUnmixed(const ir::Node& node, size_t input);

}  // namespace tsonnx::passes
