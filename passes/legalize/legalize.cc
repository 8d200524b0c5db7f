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
constexpr std::array kRules = {
    PreventFalseNorm,   PreventWrongFusion,   MendKernel,          DecomposeLateOperator, DecomposeBasicOperator,
    EmulateLateFeature, DecomposeForIntegers, DecomposeForFloat64, SplitInLoop,           RandomFromDropout,
    WidenDType};

}  // namespace

void Legalize(ir::Model& model, const Options& options) {
  if (options.target.Has(Fault::kErfDropsNaN)) KeepNaNThroughErf(model);
  SeparateRandomStreams(model, options);
  const Rule narrow = [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    for (const auto rule : kRules) {
      if (Replacement replacement = rule({node, builder, options.opset, options.target})) return replacement;
    }
    return std::nullopt;
  };
  while (Rewrite(model, narrow, options.evaluator)) {
  }
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    const Site site{node, builder, options.opset, options.target};
    RequireAvailable(site);
    Respell(site);
    DropLateAttributes(site);
    return std::nullopt;
  });
  for (const ir::Value* input : model.main.inputs) RequireAvailable(input->type, options.opset);
  model.opset = options.opset;
}

void RequireTargetOperators(ir::Model& model, const Options& options) {
  const target::Target& target = options.target;
  if (target.lacking().empty()) return;
  Rewrite(model, [&](ir::Node& node, ir::Builder& /*builder*/) -> Replacement {
    if (target.Lacks(node.op))
      target.Refuse(absl::StrCat("has no ", node.op, ", and tsonnx cannot write it with other operators"));
    for (const ir::Value* output : node.outputs) {
      if (target.Has(Fault::kNoRunTimeRanks) && output->type.is_tensor() && !output->type.shape &&
          (!node.subgraphs.empty() || node.op == "Squeeze")) {
        target.Refuse("has no tensors whose rank is known only at run time",
                      "give squeeze() its axis, and all paths one rank");
      }
    }
    return std::nullopt;
  });
  const auto is_container = [](const ir::Value* value) { return !value->type.is_tensor(); };
  if (target.Lacks("SequenceAt") &&
      (std::ranges::any_of(model.main.inputs, is_container) || std::ranges::any_of(model.main.outputs, is_container))) {
    target.Refuse("has no inputs or outputs that are lists of run-time length, or may be None",
                  "stack the list, or return a flag");
  }
}

bool CanDoWithout(std::string_view op) {
  constexpr std::array kByOtherRules = {"Attention", "DFT", "GridSample", "RotaryEmbedding", "STFT", "Split"};
  return LateOperatorRules().contains(op) || BasicOperatorRules().contains(op) || op == target::kBlockProductOp ||
         std::ranges::count(kByOtherRules, op) > 0;
}

}  // namespace tsonnx::passes
