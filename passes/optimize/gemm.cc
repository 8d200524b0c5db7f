// MatMul(Transpose(a), b) + c  =>  Gemm<transA=1>(a, b, c)

#include "passes/optimize/gemm.h"

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

// Runtimes fuse a dequantized product in the form in which it stands.
bool IsPlainMatrix(const ir::Value* value) {
  const ir::Node* transpose = ProducedBy(value, "Transpose");
  return HasRank(value, 2) && ir::IsFloating(value->type.dtype) &&
         ProducedBy(transpose == nullptr ? value : transpose->input(0), "DequantizeLinear") == nullptr;
}

bool IsMatrixProduct(const ir::Node* node) {
  if (node == nullptr || (node->op != "MatMul" && node->op != "Gemm")) return false;
  if (!IsPlainMatrix(node->input(0)) || !IsPlainMatrix(node->input(1))) return false;
  // Not every runtime's Gemm writes its output when there is nothing to sum.
  return node->op == "Gemm" || ir::Provably(Greater(node->input(1)->type.shape.value().front(), 0));
}

void AbsorbTranspose(ir::Node& product, size_t operand, const char* flag) {
  const ir::Node* transpose = ProducedBy(product.input(operand), "Transpose");
  if (transpose == nullptr || transpose->Get("perm", ir::Ints{}) != ir::Ints{1, 0}) return;
  product.op = "Gemm";
  product.inputs[operand] = transpose->input(0);
  product.Set({flag, product.Int(flag, 0) == 0});
}

void AbsorbProduct(ir::Node& add, const UseCounts& uses) {
  for (const auto [result, bias] : EitherOrder(add)) {
    const ir::Node* product = result->producer;
    if (!IsMatrixProduct(product) || product->input(2) != nullptr || uses.IsShared(result) || !bias->constant ||
        !HaveSameShape(result, add.output())) {
      continue;
    }
    Absorb(add, *product, {product->input(0), product->input(1), bias});
    add.op = "Gemm";
    add.Erase("beta");
    return;
  }
}

}  // namespace

void FuseGemm(ir::Model& model) {
  const UseCounts uses(model);
  Rewrite(model, [&](ir::Node& node, ir::Builder& /*builder*/) -> Replacement {
    if (node.op == "Add") {
      AbsorbProduct(node, uses);
    } else if (IsMatrixProduct(&node)) {
      AbsorbTranspose(node, 0, "transA");
      AbsorbTranspose(node, 1, "transB");
    }
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
