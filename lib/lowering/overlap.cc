#include "lib/lowering/overlap.h"

#include <algorithm>

namespace tsonnx::lowering {
namespace {

// Whether the axes can be so ordered that each steps past all that the earlier ones reach.
bool StridesKeepApart(const Dims& shape, const Dims& strides) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (ir::Possibly(Greater(shape[axis], 1))) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, {}, [&](size_t axis) { return strides[axis].known().value_or(INT64_MAX); });
  Dim reach = 0;
  for (const size_t axis : axes) {
    if (!ir::Provably(Greater(strides[axis], reach))) return false;
    reach += (shape[axis] - 1) * strides[axis];
  }
  return true;
}

bool MayRepeatElements(const Step& step) {
  Call call = step.call;
  const std::string& name = call.schema().name;
  if (name == "aten::unfold") return ir::Possibly(Less(call.dim("step"), call.dim("size")));
  if (name.ends_with("as_strided")) return true;
  if (name.find("expand") == std::string::npos && name.find("broadcast") == std::string::npos) return false;
  return step.result.numel() != call.value(0).as<Tensor>().numel();
}

}  // namespace

bool MayOverlapItself(const View& view) {
  for (const Step* step = view.step.get(); step != nullptr; step = step->parent.get()) {
    if (!MayRepeatElements(*step)) continue;
    return !view.contiguous && !(view.layout && StridesKeepApart(view.step->result.shape(), view.layout->strides));
  }
  return false;
}

}  // namespace tsonnx::lowering
