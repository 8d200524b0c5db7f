#include "passes/common/site.h"

namespace tsonnx::passes {

std::vector<Expr> Site::inputs() const {
  std::vector<Expr> all;
  all.reserve(node.inputs.size());
  for (size_t index = 0; index < node.inputs.size(); ++index) all.push_back(input(index));
  return all;
}

const Dims& Site::RankedShape(size_t index, int since) const {
  const std::optional<Dims>& shape = node.inputs.at(index)->type.shape;
  if (!shape) RefuseOpset(opset, since, absl::StrCat(node.op, " of a tensor whose rank is only known at run time"));
  return *shape;
}

Ints Site::ConstantInts(size_t index, int since) const {
  const std::optional<ir::TensorData>& constant = node.inputs.at(index)->constant;
  if (!constant) RefuseOpset(opset, since, absl::StrCat(node.op, " along axes that are only known at run time"));
  return constant->ToInts();
}

void RefuseOpset(int target, int needed, std::string_view what) {
  ir::RefuseWithHint(absl::StrCat(what, " needs opset ", needed, ", but the target is opset ", target),
                     absl::StrCat("export with opset ", needed, " or newer"));
}

}  // namespace tsonnx::passes
