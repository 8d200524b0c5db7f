#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/ir/operators.h"

namespace tsonnx::lowering {

using ir::Dim;
using ir::Dims;
using ir::DType;
using ir::Ints;

class Context;
struct Quantization;

// What one symbolic tells another about a tensor whose plain value stays right without it. See Tensor::note.
struct Note {
  virtual ~Note() = default;
};

// A tensor as a symbolic sees it: an immutable value in the graph. Aliasing and mutation are the heap's business.
class Tensor : public ir::Expression {
 public:
  Tensor(Context& context, ir::Value* value) : context_(&context), value_(value), dtype_(value->type.dtype) {}

  // `pairs` is real, with a last axis of 2.
  static Tensor Complex(const Tensor& pairs);
  static Tensor Quantized(const Tensor& integers, Quantization quantization);

  Context& context() const { return *context_; }
  ir::Value* value() const { return value_; }

  // The logical dtype and shape, as PyTorch has them. All but has_rank() refuse a rank that is unknown until run time.
  DType dtype() const { return dtype_; }
  bool has_rank() const { return value_->type.shape.has_value(); }
  int64_t rank() const;
  Dims shape() const;
  Dim size(int64_t axis) const;  // the axis may count from the end
  Dim numel() const { return ir::Product(shape()); }

  // The pairs of a complex tensor, the integers of a quantized one, any other as it is.
  Tensor stored() const { return {*context_, value_}; }
  bool is_plain() const { return dtype_ == value_->type.dtype; }
  const Quantization* quantization() const { return quantization_.get(); }

  const ir::TensorData* constant() const { return value_->constant ? &*value_->constant : nullptr; }

  // A note lasts until the tensor is written to or crosses run-time control flow.
  Tensor WithNote(std::shared_ptr<const Note> note) const;
  template <std::derived_from<Note> T>
  const T* note() const {
    return dynamic_cast<const T*>(note_.get());
  }

 private:
  Context* context_;
  ir::Value* value_;
  DType dtype_;
  std::shared_ptr<const Quantization> quantization_;
  std::shared_ptr<const Note> note_;
};
using Tensors = std::vector<Tensor>;

struct Quantization {
  Tensor scale;                 // float32; 0-d, or 1-d along `axis`
  Tensor zero_point;            // of the stored dtype and the scale's shape
  std::optional<int64_t> axis;  // none when per tensor
};

// A Python int, float, bool or complex, known now or only at run time.
class Scalar {
 public:
  Scalar(Dim value) : payload_(std::move(value)) {}
  Scalar(std::complex<double> value) : payload_(value) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Scalar(T value)
      : payload_(static_cast<
                 std::conditional_t<std::same_as<T, bool>, bool, std::conditional_t<std::integral<T>, Dim, double>>>(
            value)) {}

  // The one element of a tensor, as `item()` gives it; static if the tensor is constant.
  static Scalar Of(const Tensor& tensor);

  DType dtype() const;  // bool, int64, float64 or complex128
  bool is_bool() const { return dtype() == DType::kBool; }
  bool is_int() const { return dtype() == DType::kInt64; }
  bool is_float() const { return dtype() == DType::kFloat64; }
  bool is_complex() const { return dtype() == DType::kComplex128; }

  std::optional<double> known() const;  // the value of a static real number
  std::optional<std::complex<double>> known_complex() const;
  bool Is(double value) const { return known() == value; }

  Dim ToDim() const;                                     // an int or a bool; a float is truncated
  Tensor ToTensor(Context& context, DType dtype) const;  // 0-d

  const Tensor* run_time() const { return std::get_if<Tensor>(&payload_); }  // of a float, bool or complex

 private:
  explicit Scalar(Tensor run_time) : payload_(std::move(run_time)) {}

  std::variant<Dim, double, bool, std::complex<double>, Tensor> payload_;
};

}  // namespace tsonnx::lowering
