#pragma once

#include "passes/common/site.h"

namespace tsonnx::passes {

// A product of any tensor with a matrix whose rows are the outputs: MatMul(x, Transpose(rows)) + bias.
struct Product {
  ir::Value* x;
  ir::Value* matrix;  // as the node reads it
  bool has_rows;      // and not columns
  ir::Value* bias = nullptr;
};
std::optional<Product> AsProduct(const ir::Node& node);

inline constexpr int64_t kSmallestBlock = 16;

// A matrix as target::kBlockProductOp takes it.
struct Blocks {
  int64_t rows;
  int64_t columns;
  int bits;
  int64_t size;  // of a block
  ir::Value* codes = nullptr;
  ir::Value* scales = nullptr;
  ir::Value* zero_points = nullptr;  // by default the middle of the codes' range

  int64_t per_row() const { return (columns + size - 1) / size; }
  Ints shape_of_codes() const { return {rows, per_row(), size * bits / 8}; }
  ir::Attributes attributes() const { return {{"bits", bits}, {"block", size}}; }
};

// The largest block size up to `wanted` that leaves little of the last block empty.
int64_t BlockSize(int64_t columns, int64_t wanted);

enum class Activations : bool { kExact, kRoundedToInt8 };                      // the second is several times as fast
Expr MultiplyByBlocks(Expr x, const Blocks& matrix, Activations activations);  // in float32

// Gives a float32 result the dtype and the bias of the node that it replaces.
Replacement AsResultOf(const ir::Node& node, const Product& product, Expr result);

}  // namespace tsonnx::passes
