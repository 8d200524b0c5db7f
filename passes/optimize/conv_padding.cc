// Conv(Pad(x, amounts, 0), w)  =>  Conv<pads=amounts>(x, w)

#include "passes/optimize/conv_padding.h"

#include <algorithm>
#include <string>

#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

// The zeros that a Pad adds to the spatial axes, in Conv's order, if it does nothing else.
std::optional<ir::Ints> SpatialZeroPadding(const ir::Node* pad) {
  if (pad == nullptr || pad->Get<std::string>("mode", "constant") != "constant" || pad->input(3) != nullptr ||
      (pad->input(2) != nullptr && !IsFilledWith(pad->input(2), 0))) {
    return std::nullopt;
  }
  const std::optional<ir::Ints> amounts = ConstantInts(pad->input(1));
  if (!amounts) return std::nullopt;
  ir::Ints spatial;
  for (size_t i = 0; i < amounts->size(); ++i) {
    const int64_t amount = (*amounts)[i];
    const bool is_spatial = i % (amounts->size() / 2) >= 2;
    if (amount < 0 || (amount > 0 && !is_spatial)) return std::nullopt;
    if (is_spatial) spatial.push_back(amount);
  }
  return spatial;
}

}  // namespace

void FoldPaddingIntoConv(ir::Model& model) {
  ir::ForEachNode(model.main, [](ir::Node& node) {
    if (node.op != "Conv" || node.Get<std::string>("auto_pad", "NOTSET") != "NOTSET") return;
    const ir::Node* pad = ProducedBy(node.input(0), "Pad");
    std::optional<ir::Ints> pads = SpatialZeroPadding(pad);
    if (!pads) return;
    std::ranges::transform(*pads, node.Get("pads", ir::Ints(pads->size())), pads->begin(), std::plus());
    node.inputs.front() = pad->input(0);
    node.Set({"pads", *pads});
  });
}

}  // namespace tsonnx::passes
