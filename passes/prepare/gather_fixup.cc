// Gather(BatchSizes<axis>(sizes, padded), 0)  =>  Gather(Shape(padded), axis)

#include "passes/prepare/gather_fixup.h"

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/markers.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

bool ReadsFirstElement(const ir::Node& node) {
  if (node.op != "Gather") return false;
  const std::optional<ir::TensorData>& index = node.inputs[1]->constant;
  return index && index->numel() == 1 && index->IntAt(0) == 0;
}

}  // namespace

void FixUpGathers(ir::Model& model) {
  absl::flat_hash_map<const ir::Value*, const ir::Node*> markers;  // by the batch_sizes that they mark
  Rewrite(model, [&](ir::Node& node, ir::Builder& builder) -> Replacement {
    if (node.op == ir::kBatchSizesOp) {
      markers[node.inputs[0]] = &node;
      return ir::ValueList{node.inputs[0]};
    }
    if (!ReadsFirstElement(node)) return std::nullopt;
    const auto found = markers.find(node.inputs[0]);
    if (found == markers.end()) return std::nullopt;
    const ir::Node& marker = *found->second;
    // The old index is the same 0 that Range and others use, so this Gather gets a constant of its own.
    const ir::Ints axis = {marker.Int("axis", 0)};
    ir::Value* index =
        builder.Constant(ir::TensorData::FromInts(ir::DType::kInt64, node.inputs[1]->constant->shape(), axis));
    node.inputs = {builder.Emit("Shape", {marker.inputs[1]}), index};
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
