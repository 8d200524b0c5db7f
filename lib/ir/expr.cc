#include "lib/ir/expr.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tsonnx::ir::expr {
namespace {

Graph* LoopBody(Builder& builder, const std::function<Expr(Expr index)>& result) {
  Graph* body = builder.model().NewGraph();
  const Builder::Inside inside(builder, *body);
  Value* index = builder.Input(*body, Type::Tensor(DType::kInt64, Dims{}));
  Value* proceed = builder.Input(*body, Type::Tensor(DType::kBool, Dims{}));
  body->outputs = {proceed, result({&builder, index}).value};
  return body;
}

}  // namespace

std::vector<Expr> Ops(size_t outputs, std::string_view op, const std::vector<Expr>& inputs, Attributes attributes) {
  ValueList values(inputs.size());
  std::ranges::transform(inputs, values.begin(), &Expr::value);
  Builder* builder = inputs.front().builder;
  std::vector<Expr> results;
  for (Value* value : builder->EmitMany(op, std::move(values), std::move(attributes), outputs)) {
    results.emplace_back(builder, value);
  }
  return results;
}

Expr Op(std::string_view op, const std::vector<Expr>& inputs, Attributes attributes) {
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

Expr Fold(Expr trips, Expr initial, const std::function<Expr(Expr index, Expr carried)>& step) {
  Builder& builder = *trips.builder;
  const Type& type = initial.value->type;
  Graph* body =
      LoopBody(builder, [&](Expr index) { return step(index, {&builder, builder.Input(builder.graph(), type)}); });
  Value* always = builder.Number(1, DType::kBool);
  return {&builder, builder.EmitLoop({trips.value, always, initial.value}, *body, {type}).front()};
}

Expr Map(Expr trips, const std::function<Expr(Expr index)>& item) {
  Builder& builder = *trips.builder;
  Graph* body = LoopBody(builder, item);
  const Type& each = body->outputs.back()->type;
  const Type stacked = Type::Tensor(each.dtype, Dims(each.declared_rank() + 1, Dim::Unknown()));
  Value* always = builder.Number(1, DType::kBool);
  return Flatten({&builder, builder.EmitLoop({trips.value, always}, *body, {stacked}).front()});
}

}  // namespace tsonnx::ir::expr
