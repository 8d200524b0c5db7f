#include "lib/ir/inference.h"

#include "lib/ir/inference/site.h"

namespace tsonnx::ir {
namespace {

// How far a guessed rank is raised when the operator does not accept the likely one.
constexpr int kMaxExtraRank = 8;

inference::Rules AllRules() {
  using namespace inference;
  Rules rules;
  for (const auto add : {AddContainerRules, AddElementwiseRules, AddGeneratorRules, AddIndexingRules, AddLayerRules,
                         AddProductRules, AddReductionRules, AddReshapingRules, AddSpatialRules}) {
    add(rules);
  }
  return rules;
}

inference::Rule RuleFor(std::string_view op) {
  static const inference::Rules kRules = AllRules();
  return kRules.Find(op);
}

}  // namespace

bool HasInferenceRule(std::string_view op) { return RuleFor(op) != nullptr; }

void Infer(Node& node) {
  const inference::Rule rule = RuleFor(node.op);
  Require(rule != nullptr, "there is no type inference for the ONNX operator ", node.op);
  for (int extra_rank = 0;; ++extra_rank) {
    inference::Site site(node, extra_rank);
    try {
      rule(site);
      site.Finish();
      return;
    } catch (const Refusal& refusal) {
      if (!site.guessed() || extra_rank == kMaxExtraRank) Refuse(node.op, ": ", refusal.what());
    }
  }
}

}  // namespace tsonnx::ir
