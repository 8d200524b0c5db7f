// MatMul(Softmax(scale * MatMul(query, Transpose(key)) + bias), value)  =>  Attention<scale>(query, key, value, bias)

#include "passes/optimize/attention_fusion.h"

#include <algorithm>

#include "passes/common/patterns.h"
#include "passes/common/products.h"
#include "passes/common/rewrite.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

constexpr int kAttentionOpset = 23;

struct Scores {
  ir::Value* query;
  ir::Value* transposed_key;
  double scale;
  ir::Value* bias = nullptr;
};

// Takes the constant factor of a value out into `scale`.
ir::Value* Unscaled(ir::Value* value, const UseCounts& uses, double& scale) {
  const Factored product = Factor(value, uses);
  if (product.factors.size() != 1 || !HaveSameShape(product.factors.front(), value)) return value;
  scale *= product.coefficient;
  return product.factors.front();
}

std::optional<Scores> AsScaledProduct(ir::Value* value, const UseCounts& uses) {
  double scale = 1;
  const ir::Node* product = ProducedBy(Unscaled(value, uses, scale), "MatMul");
  if (product == nullptr || uses.IsShared(value)) return std::nullopt;
  ir::Value* query = Unscaled(product->input(0), uses, scale);
  ir::Value* transposed_key = Unscaled(product->input(1), uses, scale);
  return scale > 0 ? std::optional(Scores{query, transposed_key, scale}) : std::nullopt;
}

// The kernel broadcasts a bias over batch and heads only.
bool FitsAsBias(const ir::Value* bias, const ir::Value* scores) {
  if (!HasRank(scores, 4) || (!HasRank(bias, 2) && !HasRank(bias, 4))) return false;
  const ir::Dims& shape = bias->type.shape.value();
  return std::equal(shape.rbegin(), shape.rbegin() + 2, scores->type.shape.value().rbegin());
}

std::optional<Scores> AsScores(ir::Value* value, const UseCounts& uses) {
  const ir::Node* sum = ProducedBy(value, "Add");
  if (sum == nullptr) return AsScaledProduct(value, uses);
  for (const auto [product, bias] : EitherOrder(*sum)) {
    std::optional<Scores> scores = AsScaledProduct(product, uses);
    if (!scores || !HaveSameShape(product, value) || !FitsAsBias(bias, value)) continue;
    scores->bias = bias;
    return scores;
  }
  return std::nullopt;
}

bool HasFullHeadsLike(const ir::Value* operand, const ir::Value* result) {
  if (!HasRank(operand, 4) || !HasRank(result, 4)) return false;
  const ir::Dims& shape = operand->type.shape.value();
  return std::equal(shape.begin(), shape.begin() + 2, result->type.shape.value().begin()) &&
         std::ranges::all_of(shape, [](const ir::Dim& size) { return ir::Provably(Greater(size, 0)); });
}

void Fuse(ir::Node& node, const UseCounts& uses, ir::Builder& builder) {
  const ir::Node* softmax = ProducedBy(node.input(0), "Softmax");
  if (node.op != "MatMul" || softmax == nullptr || uses.IsShared(node.input(0))) return;
  const int64_t axis = softmax->Int("axis", -1);
  if ((axis != -1 && axis != 3) || node.output()->type.dtype != ir::DType::kFloat32) return;
  const std::optional<Scores> scores = AsScores(softmax->input(0), uses);
  if (!scores) return;
  for (const ir::Value* operand : {scores->query, scores->transposed_key, node.input(1)}) {
    if (!HasFullHeadsLike(operand, node.output())) return;
  }
  ir::Value* key = builder.Emit("Transpose", {scores->transposed_key}, {{"perm", ir::Ints{0, 1, 3, 2}}});
  Become(node, "Attention", {scores->query, key, node.input(1), scores->bias}, {{"scale", scores->scale}});
}

}  // namespace

void FuseAttention(ir::Model& model, const Options& options) {
  if (options.opset < kAttentionOpset) return;
  const UseCounts uses(model);
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    Fuse(node, uses, builder);
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
