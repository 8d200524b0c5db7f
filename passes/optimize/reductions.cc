// Unsqueeze(ReduceSum<keepdims=0>(x, axes), axes)  =>  ReduceSum<keepdims=1>(x, axes)

#include "passes/optimize/reductions.h"

#include <algorithm>
#include <optional>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

std::optional<ir::Ints> SortedAxes(const ir::Node& node, int rank) {
  std::optional<ir::Ints> axes = ConstantInts(node.input(1));
  if (!axes) return std::nullopt;
  for (int64_t& axis : *axes) axis = ir::NormalizeAxis(axis, rank);
  std::ranges::sort(*axes);
  return axes;
}

bool RestoresAxes(const ir::Node& unsqueeze, const ir::Node& reduction) {
  const int rank = unsqueeze.output()->type.declared_rank();
  if (!HasRank(reduction.input(0), rank) || reduction.Int("keepdims", 1) != 0) return false;
  const std::optional<ir::Ints> axes = SortedAxes(reduction, rank);
  return axes && axes == SortedAxes(unsqueeze, rank);
}

}  // namespace

void KeepReducedAxes(ir::Model& model) {
  const UseCounts uses(model);
  Rewrite(model, [&](ir::Node& node, ir::Builder& /*builder*/) -> Replacement {
    const ir::Node* reduction = node.op == "Unsqueeze" ? node.input(0)->producer : nullptr;
    if (reduction != nullptr && reduction->op.starts_with("Reduce") && !uses.IsShared(node.input(0)) &&
        RestoresAxes(node, *reduction)) {
      Absorb(node, *reduction, reduction->inputs);
      node.Erase("keepdims");
    }
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
