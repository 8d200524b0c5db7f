#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/ir/builder.h"
#include "passes/rewrite.h"

// The vocabulary of the legalising rules. What they emit is in the modern form, and is legalised in its turn.

namespace tsonnx::passes::legalize {

using ir::Dim;
using ir::Dims;
using ir::DType;
using ir::Ints;

// A value, with the means to compute more from it. An omitted input has no value.
struct Expr {
  ir::Builder* builder = nullptr;
  ir::Value* value = nullptr;

  DType dtype() const { return value->type.dtype; }
  const std::optional<Dims>& shape() const { return value->type.shape; }

  // Constants.
  Expr Like(double number) const { return {builder, builder->Number(number, dtype())}; }
  Expr IntList(const Ints& values) const { return {builder, builder->IntList(values)}; }
};

// The node that a rule is asked about.
struct Site {
  ir::Node& node;
  ir::Builder& builder;
  int opset;

  bool has(size_t index) const { return node.input(index) != nullptr; }
  Expr input(size_t index) const { return {&builder, node.input(index)}; }
  std::vector<Expr> inputs() const;

  // What an older opset must know when exporting, and opset `since` need not.
  const Dims& RankedShape(size_t index, int since) const;
  Ints ConstantInts(size_t index, int since) const;
};

[[noreturn]] void RefuseOpset(int target, int needed, std::string_view what);

Expr Op(std::string_view op, const std::vector<Expr>& inputs, ir::Attributes attributes = {});
std::vector<Expr> Ops(size_t outputs, std::string_view op, const std::vector<Expr>& inputs,
                      ir::Attributes attributes = {});
inline Replacement With(Expr result) { return ir::ValueList{result.value}; }

// A number takes the dtype of the tensor beside it.
#define TSONNX_EXPR_OPERATOR(symbol, op)                                           \
  inline Expr operator symbol(Expr a, Expr b) { return Op(op, {a, b}); }           \
  inline Expr operator symbol(Expr a, double b) { return Op(op, {a, a.Like(b)}); } \
  inline Expr operator symbol(double a, Expr b) { return Op(op, {b.Like(a), b}); }
TSONNX_EXPR_OPERATOR(+, "Add")
TSONNX_EXPR_OPERATOR(-, "Sub")
TSONNX_EXPR_OPERATOR(*, "Mul")
TSONNX_EXPR_OPERATOR(/, "Div")
TSONNX_EXPR_OPERATOR(<, "Less")
TSONNX_EXPR_OPERATOR(>, "Greater")
#undef TSONNX_EXPR_OPERATOR

inline Expr Where(Expr condition, Expr a, Expr b) { return Op("Where", {condition, a, b}); }
Expr Cast(Expr x, DType dtype);
Expr Size(Expr x, int64_t axis);  // int64[1]
Expr Slice(Expr x, int64_t axis, Expr start, Expr end);
Expr Concat(const std::vector<Expr>& pieces, int64_t axis);
Expr Reshape(Expr x, Expr shape);  // 0 is a size
Expr Flatten(Expr x);              // to one axis
Expr SumLastAxis(Expr x);
Expr Iota(Expr count);                              // 0, 1, ... count - 1
Expr Powers(Expr beside, int64_t base, int count);  // int64: 1, base, ... base^(count - 1)
Ints AxisRange(int64_t begin, int64_t end);

// Halves are computed in float32, as a runtime's own kernel does.
inline Expr Widened(Expr x) { return ir::IsHalf(x.dtype()) ? Cast(x, DType::kFloat32) : x; }

inline Expr SigmoidByDefinition(Expr x) { return Op("Reciprocal", {1 + Op("Exp", {Op("Neg", {x})})}); }

// Loops of `trips` trips. The first hands on a value that keeps its type; the second joins the elements of all results.
Expr Fold(Expr trips, Expr initial, const std::function<Expr(Expr index, Expr carried)>& step);
Expr Map(Expr trips, const std::function<Expr(Expr index)>& item);

}  // namespace tsonnx::passes::legalize
