// DequantizeLinear(w, scale, zero), for two layers  =>  DequantizeLinear(uint8(w) + 128, scale, uint8(zero) + 128)
// MatMulInteger(a, v, zero), MatMulInteger(b, w, zero)  =>  MatMulInteger(a, v, zero), MatMulInteger(b, w, copy of
// zero)
//
// Under the option session.x64quantprecision, ONNX Runtime makes a uint8 twin of each layer's int8 weight and zero
// point. It names the twin after the original, and fails to load when it meets a name for the second time.

#include "absl/container/flat_hash_map.h"
#include "passes/common/flow.h"
#include "passes/common/patterns.h"
#include "passes/common/site.h"
#include "passes/workarounds/workarounds.h"

namespace tsonnx::passes {
namespace {

size_t WeightInput(const ir::Node& node) { return node.op == "MatMulInteger" ? 1 : 0; }
size_t ZeroPointInput(const ir::Node& node) { return node.op == "MatMulInteger" ? 3 : 2; }

// The int8 constant that a node multiplies or dequantizes, or null.
const ir::Value* Int8Weight(const ir::Node& node) {
  if (!IsOneOf(node, {"DequantizeLinear", "MatMulInteger"}) || node.input(ZeroPointInput(node)) == nullptr) {
    return nullptr;
  }
  const ir::Value* weight = node.input(WeightInput(node));
  while (weight->producer != nullptr && IsOneOf(*weight->producer, {"Reshape", "Transpose"})) {
    weight = weight->producer->input(0);
  }
  return weight->constant && weight->type.dtype == DType::kInt8 ? weight : nullptr;
}

bool HasInt8Weight(const ir::Node& node) { return Int8Weight(node) != nullptr; }

}  // namespace

// The file still holds the weight once, and the runtime shifts it when it loads.
void ShiftSharedInt8Weights(ir::Model& model) {
  if (!AnyNode(model, HasInt8Weight)) return;
  absl::flat_hash_map<const ir::Value*, int> layers;
  ir::ForEachNode(model.main, [&](const ir::Node& node) {
    if (node.op == "MatMulInteger") ++layers[Int8Weight(node)];
    if (!IsLearnedLayer(node)) return;
    const ir::Node* source = node.input(1)->producer;
    if (source != nullptr && source->op == "Transpose") source = source->input(0)->producer;
    if (source != nullptr) ++layers[Int8Weight(*source)];
  });
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (!HasInt8Weight(node) || layers[Int8Weight(node)] < 2) return std::nullopt;
    for (const size_t input : {WeightInput(node), ZeroPointInput(node)}) {
      node.inputs[input] = (Cast({&builder, node.inputs[input]}, DType::kUInt8) + 128).value;
    }
    return std::nullopt;
  });
}

void CopySharedZeroPoints(ir::Model& model) {
  ValueSet taken;
  ir::ForEachNode(model.main, [&](ir::Node& node) {
    if (!HasInt8Weight(node)) return;
    ir::Value*& zero_point = node.inputs[ZeroPointInput(node)];
    if (!zero_point->constant || taken.insert(zero_point).second) return;
    ir::Value* copy = model.NewValue(zero_point->type);
    copy->constant = zero_point->constant;
    zero_point = copy;
  });
}

}  // namespace tsonnx::passes
