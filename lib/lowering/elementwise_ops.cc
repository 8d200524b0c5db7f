// The part of ops.h that emits nodes, makes constants and works element by element.

#include <algorithm>

#include "lib/ir/expr.h"
#include "lib/lowering/context.h"
#include "lib/lowering/ops.h"

namespace tsonnx::lowering {
namespace {

ir::expr::Expr Plain(std::string_view op, const Tensor& x) {
  if (!x.is_plain()) ir::Refuse(op, " takes no ", x.dtype(), " tensor");
  return {&x.context().builder(), x.value()};
}

ir::ValueList ValuesOf(std::string_view op, const std::vector<Input>& inputs) {
  ir::ValueList values;
  for (const Input& input : inputs) values.push_back(input.tensor ? Plain(op, *input.tensor).value : nullptr);
  return values;
}

Context& ContextOf(const std::vector<Input>& inputs) {
  const auto given = std::ranges::find_if(inputs, [](const Input& input) { return input.tensor.has_value(); });
  ir::Require(given != inputs.end(), "a node without inputs needs a context");
  return given->tensor->context();
}

const Tensor& EitherTensor(const Operand& a, const Operand& b) {
  ir::Require(a.tensor() != nullptr || b.tensor() != nullptr, "two numbers give no dtype");
  return a.tensor() != nullptr ? *a.tensor() : *b.tensor();
}

// A lower bound on all elements of an integer tensor.
int64_t Least(const Tensor& x) {
  const int64_t by_dtype = ir::IsUnsigned(x.dtype()) ? 0 : INT64_MIN;
  if (x.constant() != nullptr && x.constant()->numel() == 1) return x.constant()->IntAt(0);
  if (!x.value()->contents) return by_dtype;
  int64_t least = INT64_MAX;
  for (const Dim& element : *x.value()->contents) least = std::min(least, element.bounds().lower);
  return least;
}

// Inference has no contents for a division of unknown signs, but the Dims have.
Tensor WithContents(const Tensor& result, const Tensor& a, const Tensor& b, Dim (*operation)(const Dim&, const Dim&)) {
  const std::optional<Dims>& x = a.value()->contents;
  const std::optional<Dims>& y = b.value()->contents;
  if (result.value()->contents || !x || !y || x->size() != 1 || y->size() != 1 || y->front() == 0) return result;
  const Dim element = operation(x->front(), y->front());
  if (element.known()) return Full(a.context(), result.shape(), element, result.dtype());
  result.value()->contents = Dims{element};
  return result;
}

}  // namespace

Tensor Emit(Context& context, std::string_view op, const std::vector<Input>& inputs, ir::Attributes attributes) {
  return {context, context.builder().Emit(op, ValuesOf(op, inputs), std::move(attributes))};
}

Tensor Emit(std::string_view op, const std::vector<Input>& inputs, ir::Attributes attributes) {
  return Emit(ContextOf(inputs), op, inputs, std::move(attributes));
}

Tensors EmitMany(size_t outputs, std::string_view op, const std::vector<Input>& inputs, ir::Attributes attributes) {
  Context& context = ContextOf(inputs);
  Tensors results;
  for (ir::Value* value : context.builder().EmitMany(op, ValuesOf(op, inputs), std::move(attributes), outputs)) {
    results.emplace_back(context, value);
  }
  return results;
}

Tensor Constant(Context& context, ir::TensorData data) {
  return {context, context.builder().Constant(std::move(data))};
}

Tensor RealsTensor(Context& context, std::span<const double> values, DType dtype) {
  return Constant(context, ir::TensorData::FromDoubles(dtype, {std::ssize(values)}, values));
}

Tensor ScalarLike(const Tensor& like, const Scalar& value) { return value.ToTensor(like.context(), like.dtype()); }

namespace {

Tensor Fill(const Tensor& shape, const Tensor& element) {
  if (element.constant() == nullptr) return Emit("Expand", {element, shape});
  return Emit("ConstantOfShape", {shape}, {{"value", element.constant()->Reshaped({1})}});
}

}  // namespace

Tensor Full(Context& context, const Dims& shape, const Scalar& value, DType dtype) {
  Tensor element = value.ToTensor(context, dtype);
  if (shape.empty()) return element;
  if (!ir::IsComplex(dtype)) return Fill(IntsTensor(context, shape), element);
  Dims stored = shape;
  stored.emplace_back(2);
  return Tensor::Complex(Expand(element.stored(), stored));
}

Tensor FullLike(const Tensor& like, const Scalar& value) {
  if (like.has_rank()) return Full(like.context(), like.shape(), value, like.dtype());
  return Fill(ShapeOf(like), ScalarLike(like, value));
}

Tensor Iota(Context& context, const Dim& count) {
  return Emit("Range", {IntTensor(context, 0), IntTensor(context, count), IntTensor(context, 1)});
}

Tensor IotaAlong(Context& context, const Dim& count, int64_t axis, int64_t rank) {
  Ints others = AxisRange(0, rank);
  others.erase(others.begin() + ir::NormalizeAxis(axis, rank));
  return Unsqueeze(Iota(context, count), others);
}

Tensor Operand::Like(const Tensor& other) const {
  return tensor() != nullptr ? *tensor() : ScalarLike(other, std::get<Scalar>(payload_));
}

Tensor Binary(std::string_view op, const Operand& a, const Operand& b) {
  const Tensor& like = EitherTensor(a, b);
  return Emit(op, {a.Like(like), b.Like(like)});
}

Tensor operator-(const Tensor& x) { return Emit("Neg", {x}); }

Tensor operator!(const Tensor& x) {
  const ir::Node* producer = x.value()->producer;
  if (producer != nullptr && producer->op == "Not") return {x.context(), producer->input(0)};
  return Emit("Not", {x});
}

Tensor Where(const Tensor& condition, const Operand& a, const Operand& b) {
  const Tensor& like = EitherTensor(a, b);
  if (ir::IsComplex(like.dtype())) {
    return Tensor::Complex(Where(Unsqueeze(condition, -1), a.Like(like).stored(), b.Like(like).stored()));
  }
  const ir::expr::Expr chosen = Plain("Where", a.Like(like));
  return {like.context(), Where(Plain("Where", condition), chosen, Plain("Where", b.Like(like))).value};
}

Tensor FloorDivide(const Tensor& a, const Operand& b) {
  const Tensor divisor = b.Like(a);
  if (Least(a) >= 0 && Least(divisor) >= 0) return WithContents(a / divisor, a, divisor, ir::FloorDiv);
  // Subtracting the remainder first would be shorter, but overflows near the lowest value of a narrow dtype.
  const Tensor quotient = a / divisor;
  const Tensor excess = a - quotient * divisor;
  const Tensor rounded_up = Least(divisor) >= 0 ? excess < 0 : Ne(excess, 0) & ((excess < 0) ^ (divisor < 0));
  return WithContents(quotient - Cast(rounded_up, a.dtype()), a, divisor, ir::FloorDiv);
}

Tensor Remainder(const Tensor& a, const Operand& b) {
  const Tensor divisor = b.Like(a);
  return WithContents(Emit("Mod", {a, divisor}), a, divisor, ir::Mod);
}

Tensor IsNaN(const Tensor& x) {
  if (ir::IsComplex(x.dtype())) return IsNaN(RealPart(x)) | IsNaN(ImagPart(x));
  return ir::IsFloating(x.dtype()) ? Emit("IsNaN", {x}) : FullLike(Cast(x, DType::kBool), false);
}

Tensor Cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (ir::IsComplex(dtype)) {
    if (ir::IsComplex(x.dtype())) return Tensor::Complex(Cast(x.stored(), ir::StoredAs(dtype)));
    const Tensor real = Cast(x, ir::StoredAs(dtype));
    return MakeComplex(real, FullLike(real, 0));
  }
  if (!ir::IsComplex(x.dtype())) return {x.context(), Cast(Plain("Cast", x), dtype).value};
  const Tensor real = Cast(RealPart(x), dtype);
  return dtype == DType::kBool ? real | Cast(ImagPart(x), dtype) : real;
}

Tensor RealPart(const Tensor& x) { return ir::IsComplex(x.dtype()) ? Select(x.stored(), -1, 0) : x; }
Tensor ImagPart(const Tensor& x) { return ir::IsComplex(x.dtype()) ? Select(x.stored(), -1, 1) : FullLike(x, 0); }

Tensor MakeComplex(const Tensor& real, const Tensor& imag) {
  const Dims shape = ir::BroadcastShapes(real.shape(), imag.shape());
  return Tensor::Complex(Stack({Expand(real, shape), Expand(imag, shape)}, -1));
}

}  // namespace tsonnx::lowering
