// x / Sqrt(mean(x^2) + epsilon) * w  =>  RMSNormalization<epsilon>(x, w)
// the same of x - mean(x), plus b  =>  LayerNormalization<epsilon>(x, w, b)

#include "passes/optimize/norm_fusion.h"

#include <vector>

#include "passes/common/patterns.h"
#include "passes/common/products.h"
#include "passes/common/rewrite.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

constexpr int kLayerNormOpset = 17;
constexpr int kRmsNormOpset = 23;

// The input of a mean over the last axis that keeps that axis, or null.
ir::Value* AveragedOverLastAxis(const ir::Value* value) {
  const ir::Node* mean = ProducedBy(value, "ReduceMean");
  if (mean == nullptr || mean->Int("keepdims", 1) == 0 || !mean->input(0)->type.shape) return nullptr;
  const std::optional<double> axis = ConstantScalar(mean->input(1));
  return axis == -1 || axis == mean->input(0)->type.declared_rank() - 1 ? mean->input(0) : nullptr;
}

// The x of x - mean(x), or null.
ir::Value* Uncentered(const ir::Value* value) {
  const ir::Node* difference = ProducedBy(value, "Sub");
  if (difference == nullptr || AveragedOverLastAxis(difference->input(1)) != difference->input(0)) return nullptr;
  return difference->input(0);
}

// The root of 1 / sqrt(...), or null.
ir::Value* InvertedRoot(const ir::Value* value) {
  const ir::Node* inverse = value->producer;
  if (inverse == nullptr) return nullptr;
  const bool inverts = inverse->op == "Reciprocal" || (inverse->op == "Div" && ConstantScalar(inverse->input(0)) == 1);
  ir::Value* root = inverts ? inverse->inputs.back() : nullptr;
  return ProducedBy(root, "Sqrt") != nullptr && HaveSameShape(root, value) ? root : nullptr;
}

class Fusion {
 public:
  Fusion(const ir::Model& model, const Options& options)
      : uses_(model),
        has_layer_norm_(options.opset >= kLayerNormOpset && !options.target.Lacks("LayerNormalization")),
        has_rms_norm_(options.opset >= kRmsNormOpset && !options.target.Lacks("RMSNormalization")) {}

  Replacement operator()(ir::Node& node, ir::Builder& builder) const {
    if (node.outputs.size() != 1 || node.output()->type.dtype != ir::DType::kFloat32) return std::nullopt;
    if (node.op == "Mul") DivideByRoot(node);
    if (node.op == "Div") Recognize(node, builder);
    if (node.op == "Mul" || node.op == "Add") AbsorbAffine(node);
    return std::nullopt;
  }

 private:
  void DivideByRoot(ir::Node& product) const {
    for (const auto [x, inverse] : EitherOrder(product)) {
      ir::Value* root = InvertedRoot(inverse);
      if (root != nullptr && !uses_.IsShared(inverse)) return Become(product, "Div", {x, root});
    }
  }

  // The epsilon of sqrt(mean(x^2) + epsilon).
  std::optional<double> EpsilonOfRootMeanSquare(const ir::Value* value, const ir::Value* x) const {
    const ir::Node* root = ProducedBy(value, "Sqrt");
    const ir::Node* sum = root == nullptr ? nullptr : ProducedBy(root->input(0), "Add");
    if (sum == nullptr) return std::nullopt;
    for (const auto [mean, epsilon] : EitherOrder(*sum)) {
      ir::Value* squares = AveragedOverLastAxis(mean);
      if (HaveSameShape(squares, x) && Factor(squares, uses_).Is(1, x, 2)) return ConstantScalar(epsilon);
    }
    return std::nullopt;
  }

  void Recognize(ir::Node& quotient, ir::Builder& builder) const {
    ir::Value* x = quotient.input(0);
    const std::optional<double> epsilon = EpsilonOfRootMeanSquare(quotient.input(1), x);
    if (!epsilon || !HaveSameShape(x, quotient.output()) || HasRank(x, 0)) return;
    const int64_t width = x->type.shape.value().back().known().value_or(0);
    ir::Value* uncentered = Uncentered(x);
    if (width < 2 || !(uncentered == nullptr ? has_rms_norm_ : has_layer_norm_)) return;
    ir::Value* ones = builder.Constant(ir::TensorData::FromInts(x->type.dtype, {width}, ir::Ints(width, 1)));
    Become(quotient, uncentered == nullptr ? "RMSNormalization" : "LayerNormalization",
           {uncentered == nullptr ? x : uncentered, ones}, {{"axis", -1}, {"epsilon", *epsilon}});
  }

  // A norm without a scale takes the factor after it, and a layer norm without a bias the term.
  void AbsorbAffine(ir::Node& node) const {
    for (const auto [normalized, operand] : EitherOrder(node)) {
      const ir::Node* norm = ProducedBy(normalized, "LayerNormalization");
      if (norm == nullptr && node.op == "Mul") norm = ProducedBy(normalized, "RMSNormalization");
      if (norm == nullptr || norm->outputs.size() != 1 || norm->input(2) != nullptr || uses_.IsShared(normalized) ||
          !HaveSameShape(operand, norm->input(1)) || !HaveSameShape(normalized, node.output())) {
        continue;
      }
      if (node.op == "Add") return Absorb(node, *norm, {norm->input(0), norm->input(1), operand});
      if (!IsWeight(norm->input(1)) && IsFilledWith(norm->input(1), 1))
        return Absorb(node, *norm, {norm->input(0), operand});
    }
  }

  UseCounts uses_;
  bool has_layer_norm_;
  bool has_rms_norm_;
};

}  // namespace

void FuseNorms(ir::Model& model, const Options& options) { Rewrite(model, Fusion(model, options)); }

}  // namespace tsonnx::passes
