// Concat(a, Concat(b, c))  =>  Concat(a, b, c)

#include "passes/optimize/concats.h"

#include <vector>

#include "lib/ir/value_map.h"
#include "passes/common/patterns.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

int64_t AxisOf(const ir::Node& concat) {
  const int64_t axis = concat.Int("axis", 0);
  const ir::Type& type = concat.output()->type;
  return type.shape ? ir::NormalizeAxis(axis, type.declared_rank()) : axis;
}

}  // namespace

void MergeConcats(ir::Model& model) {
  const UseCounts uses(model);
  std::vector<ir::Node*> outer;
  ir::ValueMap<bool> is_inner(model);
  ir::ForEachNode(model.main, [&](ir::Node& node) {
    if (node.op != "Concat") return;
    outer.push_back(&node);
    for (const ir::Value* piece : node.inputs) {
      const ir::Node* inner = ProducedBy(piece, "Concat");
      is_inner[piece] = inner != nullptr && !uses.IsShared(piece) && AxisOf(*inner) == AxisOf(node);
    }
  });
  // Only the root of a tree collects its pieces, or a long chain would copy them at every link.
  std::erase_if(outer, [&](const ir::Node* concat) -> bool { return is_inner[concat->output()]; });
  for (ir::Node* root : outer) {
    ir::ValueList pending(root->inputs.rbegin(), root->inputs.rend());
    root->inputs.clear();
    while (!pending.empty()) {
      ir::Value* piece = pending.back();
      pending.pop_back();
      if (is_inner[piece]) {
        pending.insert(pending.end(), piece->producer->inputs.rbegin(), piece->producer->inputs.rend());
      } else {
        root->inputs.push_back(piece);
      }
    }
  }
}

}  // namespace tsonnx::passes
