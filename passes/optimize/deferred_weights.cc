// Transpose(weight)  =>  weight.transposed, which the writer computes as it streams

#include "passes/optimize/deferred_weights.h"

#include "lib/ir/deferred.h"
#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

constexpr size_t kMinDeferredBytes = 16 << 10;

bool ScalesFirstAxis(const ir::TensorData& weight, const ir::Value* factors) {
  if (weight.dtype() != ir::DType::kFloat32 || weight.shape().size() < 2 || !factors->constant) return false;
  ir::Ints along_first_axis(weight.shape().size(), 1);
  along_first_axis.front() = weight.shape().front();
  return factors->constant->shape() == along_first_axis;
}

}  // namespace

bool CanDefer(const ir::Node& node, const UseCounts& uses) {
  const ir::Value* weight = node.input(0);
  if (weight == nullptr || !weight->constant || weight->constant->byte_size() < kMinDeferredBytes ||
      uses.IsShared(weight)) {
    return false;
  }
  if (node.op == "Transpose") return node.Get("perm", ir::Ints{}) == ir::Ints{1, 0};
  return node.op == "Mul" && ScalesFirstAxis(*weight->constant, node.input(1));
}

void DeferWeights(ir::Model& model) {
  const UseCounts uses(model);
  ir::ForEachNode(model.main, [&](ir::Node& node) {
    if (!CanDefer(node, uses)) return;
    if (node.output()->name.empty()) node.output()->name = DerivedName(node, node.input(0)->name);
    Become(node, node.op == "Transpose" ? ir::kTransposedWeightOp : ir::kScaledWeightOp, node.inputs);
  });
}

std::string DerivedName(const ir::Node& node, const std::string& weight_name) {
  const bool keeps_numbers = node.op == "Reshape" || node.op == "Squeeze" || node.op == "Unsqueeze" ||
                             node.op == "Flatten" || node.op == "Identity";
  if (weight_name.empty() || keeps_numbers || weight_name.ends_with(".folded")) return weight_name;
  return weight_name + (node.op == "Transpose" ? ".transposed" : ".folded");
}

}  // namespace tsonnx::passes
