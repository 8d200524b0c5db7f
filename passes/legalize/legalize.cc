// Gelu(x), at opset 17  =>  x * (1 + Erf(x / sqrt(2))) / 2
// and so on for each rule, until every node is one that the target has

#include "passes/legalize/legalize.h"

#include <array>

#include "passes/common/rewrite.h"
#include "passes/legalize/rules.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

// The first rule that applies wins. Widening is the last resort, for what no decomposition takes.
constexpr std::array kRules = {PreventFalseNorm,  PreventWrongFusion,   DecomposeNewOperator,
                               EmulateNewFeature, DecomposeForIntegers, DecomposeForFloat64,
                               SplitInLoop,       RandomFromDropout,    WidenDType};

}  // namespace

void Legalize(ir::Model& model, const Options& options) {
  KeepNaNThroughErf(model);
  SeparateRandomStreams(model);
  const Rule narrow = [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    for (const auto rule : kRules) {
      if (Replacement replacement = rule({node, builder, options.opset})) return replacement;
    }
    return std::nullopt;
  };
  while (Rewrite(model, narrow, options.evaluator)) {
  }
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    const Site site{node, builder, options.opset};
    RequireAvailable(site);
    Respell(site);
    DropLateAttributes(site);
    return std::nullopt;
  });
  for (const ir::Value* input : model.main.inputs) RequireAvailable(input->type, options.opset);
  model.opset = options.opset;
}

}  // namespace tsonnx::passes
