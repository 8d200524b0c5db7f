#include "passes/prepare/branch_chains.h"

#include <algorithm>

#include "tests/harness/graph_fixture.h"
#include "tests/harness/onnx_file.h"

namespace tsonnx::testing {
namespace {

int Depth(const ir::Graph& graph) {
  int depth = 0;
  for (const ir::Node* node : graph.nodes) {
    for (const ir::Graph* subgraph : node->subgraphs) depth = std::max(depth, 1 + Depth(*subgraph));
  }
  return depth;
}

class BranchChains : public GraphTest {
 protected:
  // Adds 1 until the sum passes 6, for so many levels at most, and doubles the result at each level on the way out.
  Values Nest(ir::Value* x, int levels) {
    if (levels == 0) return {x};
    const auto deeper = [&] {
      return Values{Emit("Mul", {Nest(Emit("Add", {x, Float(1)}), levels - 1)[0], Float(2)})};
    };
    return If(deeper, [&] { return Values{x}; }, Emit("Less", {Emit("ReduceSum", {x}, {{"keepdims", 0}}), Float(6)}));
  }
};

TEST_F(BranchChains, LeavesAShallowNestAlone) {
  Return(Nest(Input({2}), 10));
  const std::string before = Ops();
  Apply(passes::FlattenBranchChains);
  EXPECT_EQ(Ops(), before);
}

TEST_F(BranchChains, KeepTheResultOfADeepNest) {
  Return(Nest(Input({n_}), 12));
  Apply(passes::FlattenBranchChains);
  EXPECT_LT(Depth(model_.main), 12);
}

TEST_F(BranchChains, FlattensADeepNestAlsoInALoop) {
  Return(Loop({Weight("w", {2})}, [&](const Values& carried) { return Nest(carried[0], 50); }));
  passes::FlattenBranchChains(model_);
  EXPECT_EQ(Depth(model_.main), 12);
  EXPECT_EQ(RunInOnnxRuntime(model_).front().ToDoubles(), (std::vector<double>{12, 16}));
}

}  // namespace
}  // namespace tsonnx::testing
