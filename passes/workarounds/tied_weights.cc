// Gather(w, ids), MatMul(x, Transpose(w))  =>  Transpose(Gather<axis=1>(w.transposed, ids)), MatMul(x, w.transposed)
//
// ONNX Runtime's quantizer skips a product whose weight comes through a Transpose. The file still holds the weight
// once.

#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/common/weights.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

bool Transposes(const ir::Node& node, size_t input) {
  if (node.op == "Gemm") return input == 1 && node.Int("transB", 0) != 0;
  return node.op == "Transpose" && node.Get("perm", Ints{}) == Ints{1, 0};
}

bool LooksUpRows(const ir::Node& node, size_t input) {
  return node.op == "Gather" && input == 0 && node.Int("axis", 0) == 0 && node.input(1)->type.shape;
}

// Those that are only multiplied by and looked up in, and both.
ValueSet TiedWeights(const ir::Model& model) {
  const auto those = [&](InputTest test) {
    const auto all =
        InputsWhere(model, [&](const ir::Node& node, size_t i) { return IsWeight(node.inputs[i]) && test(node, i); });
    return ValueSet(all.begin(), all.end());
  };
  ValueSet tied = those(LooksUpRows);
  if (tied.empty()) return tied;
  const ValueSet multiplied = those(Transposes);
  const ValueSet other =
      those([](const ir::Node& node, size_t i) { return !Transposes(node, i) && !LooksUpRows(node, i); });
  absl::erase_if(tied, [&](const ir::Value* weight) {
    return !multiplied.contains(weight) || other.contains(weight) || !ir::IsFloating(weight->type.dtype);
  });
  return tied;
}

}  // namespace

void StoreTiedWeightsTransposed(ir::Model& model, const Options& options) {
  if (options.weight_bits != 0 || options.float16) return;  // such a file is not for the quantizer
  const ValueSet tied = TiedWeights(model);
  if (tied.empty()) return;
  absl::flat_hash_map<const ir::Value*, ir::Value*> stored;
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    ir::Value* weight = node.input(node.op == "Gemm" ? 1 : 0);
    if (!tied.contains(weight)) return std::nullopt;
    const Ints& shape = weight->constant->shape();
    ir::Value*& columns = stored[weight];
    if (columns == nullptr) {
      columns = Defer(builder, ir::kTransposedWeightOp, weight, weight->type.dtype, {shape[1], shape[0]},
                      weight->name + ".transposed");
    }
    if (node.op == "Transpose") return ir::ValueList{columns};
    if (node.op == "Gemm") {
      node.inputs[1] = columns;
      node.Erase("transB");
      return std::nullopt;
    }
    Ints order = AxisRange(1, node.output()->type.declared_rank());
    order.push_back(0);
    const Expr picked = Op("Gather", {{&builder, columns}, {&builder, node.input(1)}}, {{"axis", 1}});
    return With(Op("Transpose", {picked}, {{"perm", order}}));
  });
}

}  // namespace tsonnx::passes
