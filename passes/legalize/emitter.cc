#include "passes/legalize/emitter.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tsonnx::passes::legalize {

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

Expr Op(std::string_view op, const std::vector<Expr>& inputs, ir::Attributes attributes) {
  std::vector<ir::Value*> values(inputs.size());
  std::ranges::transform(inputs, values.begin(), &Expr::value);
  ir::Builder* builder = inputs.front().builder;
  return {builder, builder->Emit(op, std::move(values), std::move(attributes))};
}

Expr Cast(Expr x, DType dtype) { return x.dtype() == dtype ? x : Op("Cast", {x}, {{"to", dtype}}); }
Expr Size(Expr x, int64_t axis) { return Op("Gather", {Op("Shape", {x}), x.IntList({axis})}); }
Expr Slice(Expr x, int64_t axis, Expr start, Expr end) { return Op("Slice", {x, start, end, x.IntList({axis})}); }

Expr Concat(const std::vector<Expr>& pieces, int64_t axis) {
  return pieces.size() == 1 ? pieces.front() : Op("Concat", pieces, {{"axis", axis}});
}

Ints AxisRange(int64_t begin, int64_t end) {
  Ints axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

}  // namespace tsonnx::passes::legalize
