#include "passes/workarounds/barriers.h"

#include "passes/common/patterns.h"

namespace tsonnx::passes {

void ReshapeInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  site.node.inputs[index] = Reshape(Flatten(x), Op("Shape", {x})).value;
}

void ReshapeDynamicInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  if (!x.shape()) return ReshapeInput(site, index);
  const Ints same_sizes(x.value->type.declared_rank(), 0);
  site.node.inputs[index] = Op("Reshape", {x, x.IntList(same_sizes)}).value;
}

void CopyInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  const bool may_have_no_axis = !x.shape() || HasRank(x.value, 0);
  site.node.inputs[index] = (may_have_no_axis ? Op("Sum", {x}) : Op("Concat", {x}, {{"axis", 0}})).value;
}

}  // namespace tsonnx::passes
