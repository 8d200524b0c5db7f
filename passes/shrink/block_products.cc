#include "passes/shrink/block_products.h"

#include "passes/common/patterns.h"

namespace tsonnx::passes {

std::optional<Product> AsProduct(const ir::Node& node) {
  if (!IsOneOf(node, {"Gemm", "MatMul"}) || !HasRank(node.input(1), 2) || !node.output()->type.shape)
    return std::nullopt;
  const DType dtype = node.output()->type.dtype;
  const bool is_plain = node.Int("transA", 0) == 0 && node.Get("alpha", 1.0F) == 1 && node.Get("beta", 1.0F) == 1;
  if (!is_plain || !ir::IsFloating(dtype) || dtype == DType::kFloat64) return std::nullopt;
  return Product{node.input(0), node.input(1), node.Int("transB", 0) != 0, node.input(2)};
}

int64_t BlockSize(int64_t columns, int64_t wanted) {
  int64_t size = wanted;
  while (size > kSmallestBlock && (size - columns % size) % size * 16 > columns) size /= 2;
  return size;
}

Expr MultiplyByBlocks(Expr x, const Blocks& matrix, Activations activations) {
  constexpr int kInt8Level = 4;
  Dims shape = x.shape().value();
  shape.back() = matrix.rows;
  return {x.builder,
          x.builder
              ->EmitTyped(target::kBlockProductOp, {Widened(x).value, matrix.codes, matrix.scales, matrix.zero_points},
                          {{"K", matrix.columns},
                           {"N", matrix.rows},
                           {"bits", matrix.bits},
                           {"block_size", matrix.size},
                           {"accuracy_level", activations == Activations::kExact ? 0 : kInt8Level}},
                          {ir::Type::Tensor(DType::kFloat32, shape)})
              .front()};
}

Replacement AsResultOf(const ir::Node& node, const Product& product, Expr result) {
  if (product.bias != nullptr) result = result + Widened({result.builder, product.bias});
  return With(Cast(result, node.output()->type.dtype));
}

}  // namespace tsonnx::passes
