// If(true, {f(x)}, {g(x)})  =>  f(x)

#include "passes/optimize/constant_branches.h"

#include "passes/common/control_flow.h"
#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {

void InlineConstantBranches(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& builder) -> Replacement {
    const std::optional<double> condition = node.op == "If" ? ConstantScalar(node.input(0)) : std::nullopt;
    if (!condition) return std::nullopt;
    const ir::Graph& taken = Branch(node, *condition != 0);
    ir::NodeList& nodes = builder.graph().nodes;
    nodes.insert(nodes.end(), taken.nodes.begin(), taken.nodes.end());
    return taken.outputs;
  });
}

}  // namespace tsonnx::passes
