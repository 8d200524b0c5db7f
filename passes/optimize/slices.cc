// x[2:9][1:, -3:]  =>  x[3:9, -3:]

#include "passes/optimize/slices.h"

#include <algorithm>
#include <limits>
#include <map>

#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

struct Cut {
  int64_t start;
  int64_t end;
  int64_t step;
};
using Cuts = std::map<int64_t, Cut>;  // by axis

std::optional<Cuts> ConstantCuts(const ir::Node* slice) {
  if (slice == nullptr || slice->op != "Slice" || !slice->input(0)->type.shape) return std::nullopt;
  const auto starts = ConstantInts(slice->input(1));
  const auto ends = ConstantInts(slice->input(2));
  const auto axes = ConstantInts(slice->input(3));
  if (!starts || !ends || !axes) return std::nullopt;
  const auto steps = slice->input(4) == nullptr ? ir::Ints(axes->size(), 1) : ConstantInts(slice->input(4));
  if (!steps) return std::nullopt;
  Cuts cuts;
  for (size_t i = 0; i < axes->size(); ++i) {
    const int64_t axis = ir::NormalizeAxis((*axes)[i], slice->input(0)->type.declared_rank());
    cuts[axis] = {(*starts)[i], (*ends)[i], (*steps)[i]};
  }
  return cuts;
}

// Two cuts of one axis are one whatever its size, if both count from its start.
std::optional<Cut> Compose(const Cut& first, const Cut& second) {
  if (first.step != 1 || second.step < 1 || std::min({first.start, first.end, second.start, second.end}) < 0) {
    return std::nullopt;
  }
  const auto shifted = [&](int64_t index) {
    return first.start + std::min(index, std::numeric_limits<int64_t>::max() - first.start);
  };
  return Cut{shifted(second.start), std::min(first.end, shifted(second.end)), second.step};
}

void MergeWithProducer(ir::Node& node, ir::Builder& builder) {
  const std::optional<Cuts> second = ConstantCuts(&node);
  std::optional<Cuts> cuts = second ? ConstantCuts(node.input(0)->producer) : std::nullopt;
  if (!second || !cuts) return;
  for (const auto& [axis, cut] : *second) {
    const std::optional<Cut> merged = cuts->contains(axis) ? Compose(cuts->at(axis), cut) : cut;
    if (!merged) return;
    (*cuts)[axis] = *merged;
  }
  ir::Ints starts;
  ir::Ints ends;
  ir::Ints axes;
  ir::Ints steps;
  for (const auto& [axis, cut] : *cuts) {
    starts.push_back(cut.start);
    ends.push_back(cut.end);
    axes.push_back(axis);
    steps.push_back(cut.step);
  }
  Become(node, "Slice",
         {node.input(0)->producer->input(0), builder.IntList(starts), builder.IntList(ends), builder.IntList(axes),
          steps == ir::Ints(steps.size(), 1) ? nullptr : builder.IntList(steps)});
}

}  // namespace

void MergeSlices(ir::Model& model) {
  Rewrite(model, [](ir::Node& node, ir::Builder& builder) -> Replacement {
    MergeWithProducer(node, builder);
    return std::nullopt;
  });
}

}  // namespace tsonnx::passes
