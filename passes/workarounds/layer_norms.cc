// LayerNormalization(x)  =>  LayerNormalization(x - mean(x))
//
// Some versions of ONNX Runtime take the variance as mean(x^2) - mean(x)^2, which is far off or NaN where the mean
// dwarfs the spread, as it may in raw features but not in learned ones. A norm that is written out is right as it
// stands, and only has to be kept from the runtime's optimiser.

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "passes/common/patterns.h"
#include "passes/workarounds/barriers.h"
#include "passes/workarounds/feature_axes.h"
#include "passes/workarounds/rules.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

bool IsLayerNorm(const ir::Node& node) {
  return (node.op == "LayerNormalization" && node.outputs.size() == 1) || MeanOfWrittenOutNorm(node) != nullptr;
}

bool HasFeaturesAmong(const FeatureAxes& features, const ir::Value* x, const Ints& axes) {
  const std::optional<int64_t> feature = features(x);
  const auto is_feature = [&](int64_t axis) { return (axis < 0 ? axis : axis - x->type.declared_rank()) == feature; };
  return std::ranges::any_of(axes, is_feature);
}

Ints NormalizedAxes(const ir::Node& norm) {
  const int64_t first = norm.Int("axis", -1);
  return AxisRange(first, first < 0 ? 0 : norm.input(0)->type.declared_rank());
}

Expr Centred(const Site& site) {
  std::vector<Expr> inputs = site.inputs();
  std::ranges::transform(inputs, inputs.begin(), Widened);
  Expr& x = inputs.front();
  Ints axes = NormalizedAxes(site.node);
  // ONNX Runtime misreads a negative axis of an empty tensor.
  for (int64_t& axis : axes) axis = x.shape() ? ir::NormalizeAxis(axis, std::ssize(*x.shape())) : axis;
  x = x - Op("ReduceMean", {x, x.IntList(axes)});
  return Cast(Op(site.node.op, inputs, site.node.attributes), site.input(0).dtype());
}

}  // namespace

void CentreLayerNorms(ir::Model& model, const Options& options) {
  if (!AnyNode(model, IsLayerNorm)) return;
  const FeatureAxes features(model);
  absl::flat_hash_set<const ir::Node*> on_raw_features;
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    if (!IsLayerNorm(node)) return;
    const ir::Node* mean = MeanOfWrittenOutNorm(node);
    const Ints axes = mean != nullptr ? ConstantInts(mean->input(1)).value_or(Ints{}) : NormalizedAxes(node);
    if (!HasFeaturesAmong(features, (mean != nullptr ? *mean : node).input(0), axes)) on_raw_features.insert(&node);
  });
  if (on_raw_features.empty()) return;
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!on_raw_features.contains(&node)) return std::nullopt;
    const Site site{node, builder, options.opset, options.target};
    if (node.op == "LayerNormalization") return With(Centred(site));
    CopyInput(site, 1);
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
