// MatMul(x, w)  =>  MatMulNBits(x, w.codes, w.scales), or MatMul(x, DequantizeLinear(w.codes, w.scales))
// Gather(w, ids)  =>  Gather(w.codes, ids) * Gather(w.scales, ids)
// Conv(x, w)  =>  Conv(x, DequantizeLinear(w.codes, w.scales))

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <cmath>

#include "passes/common/patterns.h"
#include "passes/common/weights.h"
#include "passes/shrink/block_products.h"
#include "passes/shrink/shrink.h"

namespace tsonnx::passes {
namespace {

using enum DType;

constexpr int kBlockOpset = 21;
constexpr int64_t kFewestElements = 1024;  // fewer would not pay for their nodes

int64_t WantedBlockSize(int bits) { return bits == 4 ? 32 : 128; }
Ints ShapeOf(const ir::Value* stored) { return ir::Known(stored->type.shape.value()).value(); }

// Any other table may hold indices or a mask.
bool IsEmbedding(const ir::Node& node) {
  return node.op == "Gather" && node.Int("axis", 0) == 0 && HasRank(node.input(0), 2) && node.origin != nullptr &&
         absl::StrContains(node.origin->op, "embedding");
}

// Not every runtime takes a last block that is partly empty. Nothing if no even size near the wanted one divides a row.
std::optional<int64_t> WholeBlockSize(int64_t columns, int64_t wanted) {
  for (int64_t distance = 0; distance <= wanted; distance += 2) {
    for (const int64_t size : {wanted - distance, wanted + distance}) {
      if (size >= kSmallestBlock && columns % size == 0) return size;
    }
  }
  return std::nullopt;
}

class Quantizer {
 public:
  Quantizer(const ir::Model& model, const Options& options) : options_(options) {
    ir::ForEachNode(model.main, [&](const ir::Node& node) {
      if (const std::optional<Product> product = AsProduct(node)) multiplied_.insert(WeightOf(*product).first);
    });
  }

  Replacement operator()(ir::Node& node, ir::Builder& builder) {
    builder_ = &builder;
    if (const std::optional<Product> product = AsProduct(node)) return Multiply(node, *product);
    if (IsEmbedding(node)) return LookUp(node);
    // Filters are too sensitive for 4 bits.
    if (IsOneOf(node, {"Conv", "ConvTranspose"}) && IsWorthIt(node.input(1)))
      node.inputs[1] = Expanded(node.input(1), /*bits=*/0).value;
    return std::nullopt;
  }

 private:
  // With whether its rows are the outputs.
  static std::pair<ir::Value*, bool> WeightOf(const Product& product) {
    const ir::Node* node = product.matrix->producer;
    return node != nullptr && TransposesMatrix(*node) ? std::pair(node->input(0), !product.has_rows)
                                                      : std::pair(product.matrix, product.has_rows);
  }

  bool IsWorthIt(const ir::Value* weight) {
    if (!IsStored(weight) || weight->name.empty() || !ir::IsFloating(weight->type.dtype) ||
        weight->type.dtype == kFloat64)
      return false;
    const auto [entry, is_new] = is_worth_it_.try_emplace(weight);
    const int64_t elements = ir::Product(*weight->type.shape).constant_term();
    if (is_new) entry->second = elements >= kFewestElements && std::isfinite(LargestMagnitude(*weight));
    return entry->second;
  }

  Replacement Multiply(ir::Node& node, const Product& product) {
    auto [weight, has_rows] = WeightOf(product);
    if (!IsWorthIt(weight) || ShapeOf(weight)[has_rows ? 1 : 0] < kSmallestBlock || (!has_rows && !weight->constant))
      return std::nullopt;
    if (!has_rows) {
      ir::Value*& rows = transposed_[weight];
      const Ints shape = ShapeOf(weight);
      if (rows == nullptr)
        rows =
            Defer(*builder_, ir::kTransposedWeightOp, weight, weight->type.dtype, {shape[1], shape[0]}, weight->name);
      weight = rows;
    }
    if (options_.target.HasBlockProducts()) {
      return AsResultOf(
          node, product,
          MultiplyByBlocks({builder_, product.x}, InBlocks(weight, options_.weight_bits), Activations::kRoundedToInt8));
    }
    const Expr rows = Expanded(weight, options_.weight_bits);
    node.inputs[1] = (product.has_rows ? rows : Op("Transpose", {rows}, {{"perm", Ints{1, 0}}})).value;
    return std::nullopt;
  }

  // Only the rows that are picked are expanded, from the codes that a tied product uses too.
  Replacement LookUp(ir::Node& node) {
    ir::Value* table = node.input(0);
    if (!IsWorthIt(table) || ShapeOf(table)[1] < kSmallestBlock || !node.input(1)->type.shape) return std::nullopt;
    const int bits = multiplied_.contains(table) ? options_.weight_bits : 8;  // no sum evens out the error of a row
    if (!options_.target.HasBlockProducts()) {
      node.inputs[0] = Expanded(table, bits).value;
      return std::nullopt;
    }
    const Blocks& blocks = InBlocks(table, bits);
    const Expr ids{builder_, node.input(1)};
    const int64_t rank = ids.value->type.declared_rank();
    const auto with_axis = [&](Expr x, int64_t axis) { return Op("Unsqueeze", {x, x.IntList({axis})}); };
    Expr codes = Cast(Op("Gather", {{builder_, blocks.codes}, ids}), kFloat32);
    Expr scales = with_axis(Op("Gather", {{builder_, blocks.scales}, ids}), rank + 1);
    if (bits == 4) {
      const Expr bytes = with_axis(codes, rank + 2);
      const Expr upper = Op("Floor", {bytes / 16});
      codes = Concat({bytes - upper * 16, upper}, rank + 2);
      scales = with_axis(scales, rank + 2);
    }
    const Expr width = ids.IntList({blocks.per_row() * blocks.size});
    Expr rows = Reshape((codes - (bits == 4 ? 8 : 128)) * scales, Concat({Op("Shape", {ids}), width}, 0));
    if (blocks.columns % blocks.size != 0) rows = Slice(rows, rank, ids.IntList({0}), ids.IntList({blocks.columns}));
    rows.value->type.shape = node.output()->type.shape;
    return With(Cast(rows, table->type.dtype));
  }

  const Blocks& InBlocks(ir::Value* weight, int bits) {
    const Ints shape = ShapeOf(weight);
    const auto [entry, is_new] =
        blocks_.try_emplace(weight, Blocks{shape[0], shape[1], bits, BlockSize(shape[1], WantedBlockSize(bits))});
    Blocks& blocks = entry->second;
    if (is_new) Store(weight, blocks, kUInt8, blocks.shape_of_codes(), {blocks.rows, blocks.per_row()});
    return blocks;
  }

  void Store(ir::Value* weight, Blocks& blocks, DType dtype, const Ints& codes, const Ints& scales) {
    blocks.codes = Defer(*builder_, ir::kCodesOp, weight, dtype, codes, weight->name + ".codes", blocks.attributes());
    blocks.scales =
        Defer(*builder_, ir::kScalesOp, weight, kFloat32, scales, weight->name + ".scales", blocks.attributes());
  }

  // By DequantizeLinear. Without `bits`, or where there can be no blocks, each row has 8 bits and one scale.
  Expr Expanded(ir::Value* weight, int bits) {
    const Ints shape = ShapeOf(weight);
    const int64_t columns = ir::Product(*weight->type.shape).constant_term() / shape[0];
    if (bits == 4 && options_.opset < kBlockOpset) RefuseOpset(options_.opset, kBlockOpset, "a weight of 4 bits");
    const std::optional<int64_t> size =
        bits != 0 && options_.opset >= kBlockOpset ? WholeBlockSize(columns, WantedBlockSize(bits)) : std::nullopt;
    const bool has_blocks = size.has_value();
    if (!has_blocks) bits = 8;
    const auto [entry, is_new] = expanded_.try_emplace(weight, Blocks{shape[0], columns, bits, size.value_or(columns)});
    Blocks& blocks = entry->second;
    if (is_new)
      Store(weight, blocks, bits == 4 ? kInt4 : kInt8, shape,
            has_blocks ? Ints{shape[0], blocks.per_row()} : Ints{shape[0]});
    const ir::Attributes along =
        has_blocks ? ir::Attributes{{"axis", 1}, {"block_size", blocks.size}} : ir::Attributes{{"axis", 0}};
    ir::ValueList inputs = {blocks.codes, blocks.scales};
    // Without a zero point, optimisers take the codes for unsigned.
    if (!has_blocks)
      inputs.push_back(builder_->Constant(ir::TensorData::FromInts(kInt8, {shape[0]}, Ints(shape[0], 0))));
    ir::Value* floats =
        builder_->EmitTyped("DequantizeLinear", inputs, along, {ir::Type::Tensor(kFloat32, weight->type.shape)})
            .front();
    return Cast({builder_, floats}, weight->type.dtype);
  }

  const Options& options_;
  ir::Builder* builder_ = nullptr;
  absl::flat_hash_set<const ir::Value*> multiplied_;
  absl::flat_hash_map<const ir::Value*, bool> is_worth_it_;
  absl::flat_hash_map<const ir::Value*, ir::Value*> transposed_;
  absl::flat_hash_map<const ir::Value*, Blocks> blocks_;
  absl::flat_hash_map<const ir::Value*, Blocks> expanded_;
};

}  // namespace

void QuantizeWeights(ir::Model& model, const Options& options) {
  if (options.weight_bits != 0) Rewrite(model, Quantizer(model, options));
}

}  // namespace tsonnx::passes
