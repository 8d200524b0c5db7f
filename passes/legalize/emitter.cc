#include "passes/legalize/emitter.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tsonnx::passes::legalize {
namespace {

ir::Graph* LoopBody(ir::Builder& builder, const std::function<Expr(Expr index)>& result) {
  ir::Graph* body = builder.model().NewGraph();
  const ir::Builder::Inside inside(builder, *body);
  ir::Value* index = builder.Input(*body, ir::Type::Tensor(DType::kInt64, Dims{}));
  ir::Value* proceed = builder.Input(*body, ir::Type::Tensor(DType::kBool, Dims{}));
  body->outputs = {proceed, result({&builder, index}).value};
  return body;
}

}  // namespace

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

std::vector<Expr> Ops(size_t outputs, std::string_view op, const std::vector<Expr>& inputs, ir::Attributes attributes) {
  ir::ValueList values(inputs.size());
  std::ranges::transform(inputs, values.begin(), &Expr::value);
  ir::Builder* builder = inputs.front().builder;
  std::vector<Expr> results;
  for (ir::Value* value : builder->EmitMany(op, std::move(values), std::move(attributes), outputs)) {
    results.push_back({builder, value});
  }
  return results;
}

Expr Op(std::string_view op, const std::vector<Expr>& inputs, ir::Attributes attributes) {
  return Ops(1, op, inputs, std::move(attributes)).front();
}

Expr Cast(Expr x, DType dtype) { return x.dtype() == dtype ? x : Op("Cast", {x}, {{"to", dtype}}); }
Expr Size(Expr x, int64_t axis) { return Op("Gather", {Op("Shape", {x}), x.IntList({axis})}); }
Expr Slice(Expr x, int64_t axis, Expr start, Expr end) { return Op("Slice", {x, start, end, x.IntList({axis})}); }

Expr Concat(const std::vector<Expr>& pieces, int64_t axis) {
  return pieces.size() == 1 ? pieces.front() : Op("Concat", pieces, {{"axis", axis}});
}

Expr Reshape(Expr x, Expr shape) { return Op("Reshape", {x, shape}, {{"allowzero", 1}}); }
Expr Flatten(Expr x) { return Op("Reshape", {x, x.IntList({-1})}); }

// ONNX Runtime misreads a negative axis of an empty tensor.
Expr SumLastAxis(Expr x) {
  const std::optional<Dims>& shape = x.shape();
  return Op("ReduceSum", {x, x.IntList({shape ? std::ssize(*shape) - 1 : -1})}, {{"keepdims", 0}});
}

Expr Iota(Expr count) { return Op("Range", {count.Like(0), count, count.Like(1)}); }

Expr Powers(Expr beside, int64_t base, int count) {
  Ints powers = {1};
  while (std::ssize(powers) < count) powers.push_back(powers.back() * base);
  return beside.IntList(powers);
}

Ints AxisRange(int64_t begin, int64_t end) {
  Ints axes(end - begin);
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Expr Fold(Expr trips, Expr initial, const std::function<Expr(Expr index, Expr carried)>& step) {
  ir::Builder& builder = *trips.builder;
  const ir::Type& type = initial.value->type;
  ir::Graph* body =
      LoopBody(builder, [&](Expr index) { return step(index, {&builder, builder.Input(builder.graph(), type)}); });
  ir::Value* always = builder.Number(1, DType::kBool);
  return {&builder, builder.EmitLoop({trips.value, always, initial.value}, *body, {type}).front()};
}

Expr Map(Expr trips, const std::function<Expr(Expr index)>& item) {
  ir::Builder& builder = *trips.builder;
  ir::Graph* body = LoopBody(builder, item);
  const ir::Type& each = body->outputs.back()->type;
  const ir::Type stacked = ir::Type::Tensor(each.dtype, Dims(each.declared_rank() + 1, Dim::Unknown()));
  ir::Value* always = builder.Number(1, DType::kBool);
  return Flatten({&builder, builder.EmitLoop({trips.value, always}, *body, {stacked}).front()});
}

}  // namespace tsonnx::passes::legalize
