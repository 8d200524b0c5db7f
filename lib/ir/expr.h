#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/ir/builder.h"
#include "lib/ir/operators.h"

// Writes ONNX, in the modern form, as C++ expressions.

namespace tsonnx::ir::expr {

// A value, with the means to compute more from it. An omitted input has no value.
struct Expr : Expression {
  Expr(Builder* its_builder, Value* its_value) : builder(its_builder), value(its_value) {}

  Builder* builder;
  Value* value;

  DType dtype() const { return value->type.dtype; }
  const std::optional<Dims>& shape() const { return value->type.shape; }

  // Constants.
  Expr Like(double number) const { return {builder, builder->Number(number, dtype())}; }
  Expr IntList(const Ints& values) const { return {builder, builder->IntList(values)}; }
};

Expr Op(std::string_view op, const std::vector<Expr>& inputs, Attributes attributes = {});
std::vector<Expr> Ops(size_t outputs, std::string_view op, const std::vector<Expr>& inputs, Attributes attributes = {});

// These are behind +, < and the rest of operators.h.
inline Expr Binary(std::string_view op, Expr a, Expr b) { return Op(op, {a, b}); }
inline Expr Binary(std::string_view op, Expr a, double b) { return Op(op, {a, a.Like(b)}); }
inline Expr Binary(std::string_view op, double a, Expr b) { return Op(op, {b.Like(a), b}); }

inline Expr Eq(Expr a, Expr b) { return Op("Equal", {a, b}); }
inline Expr Log(Expr x) { return Op("Log", {x}); }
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

// Halves are computed in float32, as a runtime's own kernel does.
inline Expr Widened(Expr x) { return IsHalf(x.dtype()) ? Cast(x, DType::kFloat32) : x; }

inline Expr SigmoidByDefinition(Expr x) { return Op("Reciprocal", {1 + Op("Exp", {Op("Neg", {x})})}); }

inline Expr StableSoftplus(Expr x) { return Op("Relu", {x}) + Log1pOf(Op("Exp", {Op("Neg", {Op("Abs", {x})})})); }

// Loops of `trips` trips. The first hands on a value that keeps its type; the second joins the elements of all results.
Expr Fold(Expr trips, Expr initial, const std::function<Expr(Expr index, Expr carried)>& step);
Expr Map(Expr trips, const std::function<Expr(Expr index)>& item);

}  // namespace tsonnx::ir::expr
