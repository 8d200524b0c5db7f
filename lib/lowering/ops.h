#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lib/lowering/tensor.h"

// The vocabulary of symbolics: ONNX operators on plain tensors, with ONNX's semantics unless said otherwise. Nothing
// here promotes. Axes may count from the end. What provably does nothing emits nothing.

namespace tsonnx::lowering {

inline constexpr int64_t kEnd = INT64_MAX;  // the open end of a slice

// An input of a node, which may be omitted.
struct Input {
  Input(const Tensor& given) : tensor(given) {}
  Input(std::optional<Tensor> given) : tensor(std::move(given)) {}
  Input(std::nullopt_t) {}

  std::optional<Tensor> tensor;
};

Tensor Emit(std::string_view op, const std::vector<Input>& inputs, ir::Attributes attributes = {});
Tensor Emit(Context& context, std::string_view op, const std::vector<Input>& inputs, ir::Attributes attributes = {});
Tensors EmitMany(size_t outputs, std::string_view op, const std::vector<Input>& inputs, ir::Attributes attributes = {});

// Constants and sizes.
Tensor Constant(Context& context, ir::TensorData data);
Tensor IntTensor(Context& context, const Dim& value);     // int64[]
Tensor IntsTensor(Context& context, const Dims& values);  // int64[n]
Tensor IntsTensor(Context& context, const Ints& values);
Tensor IntsTensor(Context& context, std::initializer_list<Dim> values);
Tensor RealsTensor(Context& context, std::span<const double> values, DType dtype);  // dtype[n]
Tensor ScalarLike(const Tensor& like, const Scalar& value);                         // 0-d, of the same dtype
Tensor ShapeOf(const Tensor& x);                                                    // int64[rank], of any rank
Dims ToDims(const Tensor& integers);  // the elements of a 1-d tensor of known length
Tensor Full(Context& context, const Dims& shape, const Scalar& value, DType dtype);
Tensor FullLike(const Tensor& like, const Scalar& value);
Tensor Iota(Context& context, const Dim& count);                                   // int64: 0, 1, ... count - 1
Tensor IotaAlong(Context& context, const Dim& count, int64_t axis, int64_t rank);  // the same, with 1 on other axes

// States a shape that the caller knows to be right but inference cannot find.
Tensor AssumeShape(const Tensor& x, const Dims& shape);

// Elementwise, with broadcasting. A number takes the dtype of the tensor beside it.
class Operand {
 public:
  Operand(Tensor tensor) : payload_(std::move(tensor)) {}
  template <std::convertible_to<Scalar> T>
  Operand(T number) : payload_(Scalar(std::move(number))) {}

  const Tensor* tensor() const { return std::get_if<Tensor>(&payload_); }
  Tensor Like(const Tensor& other) const;

 private:
  std::variant<Tensor, Scalar> payload_;
};

// At least one must be a tensor. This is behind +, <, & and the rest of lib/ir/operators.h.
Tensor Binary(std::string_view op, const Operand& a, const Operand& b);

Tensor operator-(const Tensor& x);
Tensor operator!(const Tensor& x);
inline Tensor Eq(const Operand& a, const Operand& b) { return Binary("Equal", a, b); }
inline Tensor Ne(const Operand& a, const Operand& b) { return !Eq(a, b); }
inline Tensor Minimum(const Operand& a, const Operand& b) { return Binary("Min", a, b); }
inline Tensor Maximum(const Operand& a, const Operand& b) { return Binary("Max", a, b); }
inline Tensor Pow(const Operand& a, const Operand& b) { return Binary("Pow", a, b); }
Tensor Where(const Tensor& condition, const Operand& a, const Operand& b);  // a or b must be a tensor
Tensor FloorDivide(const Tensor& a, const Operand& b);                      // of integers, with Python's signs
Tensor Remainder(const Tensor& a, const Operand& b);                        // of integers, with Python's signs
Tensor IsNaN(const Tensor& x);                                              // of any dtype
inline Tensor Abs(const Tensor& x) { return Emit("Abs", {x}); }
inline Tensor Exp(const Tensor& x) { return Emit("Exp", {x}); }
inline Tensor Log(const Tensor& x) { return Emit("Log", {x}); }
inline Tensor Sqrt(const Tensor& x) { return Emit("Sqrt", {x}); }
inline Tensor Floor(const Tensor& x) { return Emit("Floor", {x}); }
inline Tensor Ceil(const Tensor& x) { return Emit("Ceil", {x}); }
inline Tensor Sin(const Tensor& x) { return Emit("Sin", {x}); }
inline Tensor Cos(const Tensor& x) { return Emit("Cos", {x}); }
inline Tensor Tanh(const Tensor& x) { return Emit("Tanh", {x}); }
inline Tensor Sigmoid(const Tensor& x) { return Emit("Sigmoid", {x}); }
inline Tensor Relu(const Tensor& x) { return Emit("Relu", {x}); }

// As PyTorch converts, also to and from complex.
Tensor Cast(const Tensor& x, DType dtype);
Tensor RealPart(const Tensor& x);
Tensor ImagPart(const Tensor& x);                            // zeros for a real tensor
Tensor MakeComplex(const Tensor& real, const Tensor& imag);  // they broadcast

// Shapes.
Tensor Reshape(const Tensor& x, Dims shape);  // as in PyTorch: 0 is a size, and one may be -1
Tensor Flatten(const Tensor& x);              // to one axis
Tensor Expand(const Tensor& x, const Dims& shape);
Tensor Unsqueeze(const Tensor& x, const Ints& axes);
Tensor Squeeze(const Tensor& x, const Ints& axes);  // which must have size 1
inline Tensor Unsqueeze(const Tensor& x, int64_t axis) { return Unsqueeze(x, Ints{axis}); }
inline Tensor Squeeze(const Tensor& x, int64_t axis) { return Squeeze(x, Ints{axis}); }
Tensor ToRank(const Tensor& x, int64_t rank);  // adds leading axes if it has fewer
Tensor Permute(const Tensor& x, const Ints& order);
Tensor Transpose(const Tensor& x, int64_t a, int64_t b);
Tensor MoveAxis(const Tensor& x, int64_t from, int64_t to);
using ir::AxisRange;

// Pieces.
Tensor Slice(const Tensor& x, int64_t axis, const Dim& start, const Dim& end = kEnd, const Dim& step = 1);  // step > 0
Tensor Narrow(const Tensor& x, int64_t axis, const Dim& start, const Dim& length);  // which must be in range
Tensor Select(const Tensor& x, int64_t axis, const Dim& index);
Tensor Flip(const Tensor& x, const Ints& axes);
Tensors Split(const Tensor& x, int64_t axis, const Dims& sizes);
Tensor Concat(const Tensors& pieces, int64_t axis);
Tensor Stack(const Tensors& pieces, int64_t axis);
Tensor PadAxis(const Tensor& x, int64_t axis, const Dim& before, const Dim& after, const Scalar& value = 0);
Tensor Gather(const Tensor& x, int64_t axis, const Tensor& indices);
Tensor GatherElements(const Tensor& x, int64_t axis, const Tensor& indices);
Tensor ScatterElements(const Tensor& x, int64_t axis, const Tensor& indices, const Tensor& updates,
                       std::string_view reduction = "none");

// "ReduceSum" and its kin. No axes means no reduction. The maximum and minimum of NaNs are up to the runtime.
Tensor Reduce(std::string_view op, const Tensor& x, Ints axes, bool keepdim = false);
inline Tensor Sum(const Tensor& x, Ints axes, bool keepdim = false) {
  return Reduce("ReduceSum", x, std::move(axes), keepdim);
}
inline Tensor Mean(const Tensor& x, Ints axes, bool keepdim = false) {
  return Reduce("ReduceMean", x, std::move(axes), keepdim);
}
Tensor Any(const Tensor& x, Ints axes, bool keepdim = false);  // of any dtype; right for empty axes too
Tensor All(const Tensor& x, Ints axes, bool keepdim = false);
Tensor CumSum(const Tensor& x, int64_t axis, bool exclusive = false, bool reverse = false);
inline Tensor MatMul(const Tensor& a, const Tensor& b) { return Emit("MatMul", {a, b}); }

// Control flow. A constant condition emits one side alone; comparing IntTensors gives one wherever that is provable.
// Sizes that differ between the sides become new symbols, and a differing rank becomes unknown.
Tensors If(const Tensor& condition, const std::function<Tensors()>& then, const std::function<Tensors()>& otherwise);
// Runs `body(index, carried)` `trips` times. The body may be called more than once while its shapes settle.
Tensors Loop(Context& context, const Dim& trips, const Tensors& initial,
             const std::function<Tensors(const Dim& index, const Tensors& carried)>& body);
// The same, but the body returns more tensors than it carries. The further results hold those of all trips, stacked on
// a new first axis; their shapes must not change from trip to trip.
Tensors Scan(Context& context, const Dim& trips, const Tensors& initial,
             const std::function<Tensors(const Dim& index, const Tensors& carried)>& body);
// Runs `body(carried)` as long as `condition(carried)` holds.
Tensors While(const Tensors& initial, const std::function<Tensor(const Tensors& carried)>& condition,
              const std::function<Tensors(const Tensors& carried)>& body);

}  // namespace tsonnx::lowering
