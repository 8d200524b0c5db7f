#include "passes/pipeline.h"

#include "passes/dead_code.h"
#include "passes/gather_fixup.h"
#include "passes/legalize.h"
#include "passes/optionals.h"
#include "passes/rewrite.h"

namespace tsonnx::passes {

void RunPipeline(ir::Model& model, const Options& options) {
  FixUpGathers(model);
  EliminateDeadCode(model);
  MaterializeOptionals(model);
  Rewrite(model, [](ir::Node& node, ir::Builder&) { return node.op == "Identity" ? Replacement(node.inputs) : std::nullopt; });
  EliminateDeadCode(model);
  Legalize(model, options);
  model.opset = options.opset;
  EliminateDeadCode(model);
}

}  // namespace tsonnx::passes
