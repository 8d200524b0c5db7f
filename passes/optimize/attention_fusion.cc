// MatMul(Softmax(scale * MatMul(query, Transpose(key)) + bias), value)  =>  Attention<scale>(query, key, value, bias)

#include "passes/optimize/attention_fusion.h"

#include <algorithm>

#include "passes/common/patterns.h"
#include "passes/common/products.h"
#include "passes/common/rewrite.h"
#include "passes/common/site.h"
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

std::optional<Scores> AsScores(ir::Value* value, const UseCounts& uses) {
  const ir::Node* sum = ProducedBy(value, "Add");
  if (sum == nullptr) return AsScaledProduct(value, uses);
  for (const auto [product, bias] : EitherOrder(*sum)) {
    std::optional<Scores> scores = AsScaledProduct(product, uses);
    if (!scores || !HaveSameShape(product, value) || !bias->type.shape) continue;
    scores->bias = bias;
    return scores;
  }
  return std::nullopt;
}

// The heads before each was repeated for its group of queries: by a Gather, or by Reshape(Expand(Unsqueeze(x))).
ir::Value* Ungrouped(ir::Value* x) {
  const Dims& shape = x->type.shape.value();
  if (const ir::Node* gather = ProducedBy(x, "Gather"); gather != nullptr && HasRank(gather->input(0), 4)) {
    const Ints picks = ConstantInts(gather->input(1)).value_or(Ints{});
    const int64_t heads = gather->input(0)->type.shape->at(1).known().value_or(0);
    bool repeats =
        ir::NormalizeAxis(gather->Int("axis", 0), 4) == 1 && heads > 0 && !picks.empty() && picks.size() % heads == 0;
    for (size_t i = 0; repeats && i < picks.size(); ++i) repeats = std::cmp_equal(picks[i], i * heads / picks.size());
    return repeats ? gather->input(0) : x;
  }
  const ir::Node* merge = ProducedBy(x, "Reshape");
  const ir::Node* repeat = merge != nullptr ? ProducedBy(merge->input(0), "Expand") : nullptr;
  const ir::Node* insert = repeat != nullptr ? ProducedBy(repeat->input(0), "Unsqueeze") : nullptr;
  if (insert == nullptr || !HasRank(insert->input(0), 4) || !HasRank(repeat->output(), 5)) return x;
  const Dim heads = insert->input(0)->type.shape->at(1);
  const bool repeats =
      insert->output()->type.shape == Dims{shape[0], heads, 1, shape[2], shape[3]} &&
      repeat->output()->type.shape == Dims{shape[0], heads, FloorDiv(shape[1], Max(heads, 1)), shape[2], shape[3]};
  return repeats ? insert->input(0) : x;
}

bool HasHeadsLike(const ir::Value* operand, const ir::Value* result) {
  if (!HasRank(operand, 4) || !HasRank(result, 4)) return false;
  const Dims& shape = operand->type.shape.value();
  return std::equal(shape.begin(), shape.begin() + 2, result->type.shape.value().begin()) &&
         Provably(Greater(shape[1], 0));
}

class AttentionFusion {
 public:
  AttentionFusion(const ir::Model& model, const Options& options) : uses_(model), target_(options.target) {}

  Replacement operator()(ir::Node& node, ir::Builder& builder) {
    const ir::Node* softmax = ProducedBy(node.input(0), "Softmax");
    if (node.op != "MatMul" || softmax == nullptr || uses_.IsShared(node.input(0))) return std::nullopt;
    const int64_t axis = softmax->Int("axis", -1);
    if ((axis != -1 && axis != 3) || node.output()->type.dtype != DType::kFloat32) return std::nullopt;
    const std::optional<Scores> scores = AsScores(softmax->input(0), uses_);
    if (!scores) return std::nullopt;
    for (const ir::Value* operand : {scores->query, scores->transposed_key, node.input(1)}) {
      if (!HasHeadsLike(operand, node.output())) return std::nullopt;
    }
    const Expr query{&builder, scores->query};
    if (!Provably(Greater(query.shape()->back(), 0)) || !Provably(Greater(node.output()->type.shape->back(), 0)))
      return std::nullopt;

    const Ints swap = {0, 1, 3, 2};
    const ir::Node* transpose = ProducedBy(scores->transposed_key, "Transpose");
    Expr key = transpose != nullptr && transpose->Get("perm", Ints{}) == swap
                   ? Expr(&builder, transpose->input(0))
                   : Op("Transpose", {{&builder, scores->transposed_key}}, {{"perm", swap}});
    Expr value{&builder, node.input(1)};
    if (Ungrouped(key.value)->type.shape->at(1) == Ungrouped(value.value)->type.shape->at(1)) {
      for (Expr* heads : {&key, &value}) heads->value = Ungrouped(heads->value);
    }
    std::vector<Expr> inputs = {query, key, value};
    if (scores->bias != nullptr) inputs.push_back(AsMask({&builder, scores->bias}, query, key));
    const bool pads = target_.Has(Fault::kEmptyOperands) &&
                      std::ranges::any_of(inputs, [](Expr x) { return ir::MayBeEmpty(*x.shape()); });
    if (pads) std::ranges::transform(inputs, inputs.begin(), [this](Expr x) { return NeverEmpty(x); });

    Expr result = Op("Attention", inputs, {{"scale", scores->scale}});
    if (pads)
      result =
          Op("Slice", {result, query.IntList({0, 0, 0}), Op("Shape", {query}, {{"end", 3}}), query.IntList({0, 1, 2})});
    result.value->type = node.output()->type;
    return With(result);
  }

 private:
  // The kernel broadcasts a mask over batch and heads only. And it takes a row of the lowest float for one that is all
  // masked, where PyTorch attends to each key alike.
  static Expr AsMask(Expr bias, Expr query, Expr key) {
    const Dims& shape = *bias.shape();
    if (shape.size() < 2 || shape.size() == 3 || shape.end()[-2] != query.shape()->at(2) ||
        shape.back() != key.shape()->at(2)) {
      bias = Op("Expand", {bias, Concat({bias.IntList({1, 1}), Size(query, 2), Size(key, 2)}, 0)});
    }
    const double lowest = ir::Lowest(DType::kFloat32);
    return Where(Eq(bias, bias.Like(lowest)), bias.Like(lowest / 2), bias);
  }

  // With a size of 1 for each 0. Layers whose tensors have one shape share the amounts.
  Expr NeverEmpty(Expr x) {
    if (!ir::MayBeEmpty(*x.shape())) return x;
    ir::Value*& amounts = amounts_[{&x.builder->graph(), *x.shape()}];
    if (amounts == nullptr) {
      amounts = Concat({x.IntList(Ints(x.shape()->size(), 0)), Cast(Op("Shape", {x}) < 1, DType::kInt64)}, 0).value;
    }
    return Op("Pad", {x, {x.builder, amounts}});
  }

  UseCounts uses_;
  const target::Target& target_;
  absl::flat_hash_map<std::pair<const ir::Graph*, Dims>, ir::Value*> amounts_;
};

}  // namespace

void FuseAttention(ir::Model& model, const Options& options) {
  if (options.opset >= kAttentionOpset && !options.target.Lacks("Attention"))
    Rewrite(model, AttentionFusion(model, options));
}

}  // namespace tsonnx::passes
