// x * cos + Concat(-x[..., half:], x[..., :half]) * sin  =>  RotaryEmbedding(x, cos[..., :half], sin[..., :half])

#include "passes/optimize/rotary_fusion.h"

#include "passes/common/patterns.h"
#include "passes/common/site.h"

namespace tsonnx::passes {
namespace {

constexpr int kRotaryOpset = 23;

// Whether `part` is the first or the second half of the last of x's four axes.
bool IsHalfOf(const ir::Value* part, const ir::Value* x, int64_t which) {
  const ir::Node* node = part->producer;
  if (node == nullptr || node->input(0) != x || !HasRank(part, 4)) return false;
  Dims half = *x->type.shape;
  half.back() = FloorDiv(half.back(), 2);
  if (part->type.shape != half) return false;
  if (node->op == "Split") return node->outputs.size() == 2 && node->outputs[which] == part;
  return node->op == "Slice" && ConstantScalar(node->input(1)) == which * half.back().constant_term() &&
         (node->input(4) == nullptr || ConstantScalar(node->input(4)) == 1);
}

bool IsConcatOfTwoAlongLastAxis(const ir::Node* node) {
  if (node == nullptr || node->op != "Concat" || node->inputs.size() != 2) return false;
  const int64_t axis = node->Int("axis", 0);
  return axis == -1 || axis == node->output()->type.declared_rank() - 1;
}

bool IsRotated(const ir::Value* rotated, const ir::Value* x) {
  const ir::Node* joined = rotated->producer;
  const ir::Node* negated = IsConcatOfTwoAlongLastAxis(joined) ? ProducedBy(joined->input(0), "Neg") : nullptr;
  return negated != nullptr && IsHalfOf(negated->input(0), x, 1) && IsHalfOf(joined->input(1), x, 0);
}

// Whether the two halves of the last axis, which has this size, are provably the same.
bool RepeatsItsHalf(const ir::Value* table, int64_t width) {
  if (!table->type.shape || HasRank(table, 0) || table->type.shape->back() != width) return false;
  if (table->constant) {
    const std::vector<double> numbers = table->constant->ToDoubles();
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (i % width < width / 2 && numbers[i] != numbers[i + (width / 2)]) return false;
    }
    return true;
  }
  const ir::Node* node = table->producer;
  if (node == nullptr) return false;
  if (IsConcatOfTwoAlongLastAxis(node)) return node->input(0) == node->input(1);
  const bool keeps = IsOneOf(*node, {"Cast", "Cos", "Expand", "Identity", "Reshape", "Sin", "Unsqueeze"}) ||
                     (node->op == "Mul" && ConstantScalar(node->input(1))) ||
                     (node->op == "Gather" && node->Int("axis", 0) == 0 && HasRank(node->input(0), 2));
  return keeps && RepeatsItsHalf(node->input(0), width);
}

// One table serves all heads.
bool IsTableFor(const ir::Value* table, const ir::Value* x) {
  const int64_t width = x->type.shape->back().known().value_or(1);
  if (width % 2 != 0 || !RepeatsItsHalf(table, width)) return false;
  const Dims& shape = *table->type.shape;
  return shape.size() == 2 || (shape.size() == 4 && shape[1] == 1);
}

using Caches = absl::flat_hash_map<std::tuple<const ir::Graph*, ir::Value*, Dim, Dim>, ir::Value*>;

// [batch, length, half the width]
Expr AsCache(Expr table, Expr x, Caches& caches) {
  ir::Value*& cache = caches[{&x.builder->graph(), table.value, x.shape()->at(0), x.shape()->at(2)}];
  if (cache == nullptr) {
    const Expr rows = HasRank(table.value, 4) ? Op("Squeeze", {table, x.IntList({1})}) : table;
    const Expr half = Slice(rows, -1, x.IntList({0}), x.IntList({x.shape()->back().constant_term() / 2}));
    cache = Op("Expand", {half, Concat({Size(x, 0), Size(x, 2), x.IntList({1})}, 0)}).value;
  }
  return {x.builder, cache};
}

}  // namespace

void FuseRotaryEmbeddings(ir::Model& model, const Options& options) {
  if (options.opset < kRotaryOpset || options.target.Lacks("RotaryEmbedding")) return;
  Caches caches;
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (node.op != "Add" || !HasRank(node.output(), 4) || node.output()->type.dtype != DType::kFloat32)
      return std::nullopt;
    const ir::Node* straight = ProducedBy(node.input(0), "Mul");
    const ir::Node* turned = ProducedBy(node.input(1), "Mul");
    if (straight == nullptr || turned == nullptr) return std::nullopt;
    const Expr x{&builder, straight->input(0)};
    if (!HaveSameShape(x.value, node.output()) || !IsTableFor(straight->input(1), x.value) ||
        !IsTableFor(turned->input(1), x.value) || !IsRotated(turned->input(0), x.value)) {
      return std::nullopt;
    }
    const auto cache = [&](const ir::Node* product) { return AsCache({&builder, product->input(1)}, x, caches).value; };
    Become(node, "RotaryEmbedding", {x.value, cache(straight), cache(turned)});
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
