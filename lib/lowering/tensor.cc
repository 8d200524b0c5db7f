#include "lib/lowering/tensor.h"

#include <array>
#include <cmath>

#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/sizes.h"

namespace tsonnx::lowering {
namespace {

const Dims& StoredShape(const ir::Value& value) {
  if (!value.type.shape) {
    ir::RefuseUnknownRank("the rank of its argument is only known at run time",
                          "squeeze only axes whose size is static, and give both sides of a branch the same rank");
  }
  return *value.type.shape;
}

}  // namespace

Tensor Tensor::Complex(const Tensor& pairs) {
  Tensor result = pairs.stored();
  result.dtype_ = ir::ComplexOf(result.dtype_);
  return result;
}

Tensor Tensor::Quantized(const Tensor& integers, Quantization quantization) {
  Tensor result = integers.stored();
  const DType stored = result.dtype_;
  result.dtype_ = stored == DType::kUInt8 ? DType::kQUInt8 : stored == DType::kInt8 ? DType::kQInt8 : DType::kQInt32;
  result.quantization_ = std::make_shared<const Quantization>(std::move(quantization));
  return result;
}

int64_t Tensor::rank() const { return std::ssize(StoredShape(*value_)) - (ir::IsComplex(dtype_) ? 1 : 0); }

Dims Tensor::shape() const {
  const Dims& stored = StoredShape(*value_);
  return {stored.begin(), stored.begin() + rank()};
}

Dim Tensor::size(int64_t axis) const { return StoredShape(*value_)[ir::NormalizeAxis(axis, rank())]; }

Tensor Tensor::WithNote(std::shared_ptr<const Note> note) const {
  Tensor result = *this;
  result.note_ = std::move(note);
  return result;
}

Scalar Scalar::Of(const Tensor& tensor) {
  ir::Require(!ir::IsQuantized(tensor.dtype()), "a quantized tensor cannot be read as a number");
  if (tensor.has_rank()) {
    RaiseUnless(ir::Possibly(Equal(tensor.numel(), 1)), "a tensor of shape ", ir::ToString(tensor.shape()),
                " cannot be converted to a number");
  }
  const ir::TensorData* data = tensor.constant();
  if (ir::IsComplex(tensor.dtype())) {
    if (data != nullptr) return std::complex<double>(data->DoubleAt(0), data->DoubleAt(1));
    return Scalar(Cast(Tensor::Complex(Reshape(tensor.stored(), {2})), DType::kComplex128));
  }
  if (ir::IsInteger(tensor.dtype())) {
    return data != nullptr ? Dim(data->IntAt(0)) : ElementAsDim(Cast(tensor, DType::kInt64));
  }
  if (tensor.dtype() == DType::kBool) return data != nullptr ? data->IntAt(0) != 0 : Scalar(Reshape(tensor, {}));
  return data != nullptr ? data->DoubleAt(0) : Scalar(Cast(Reshape(tensor, {}), DType::kFloat64));
}

DType Scalar::dtype() const {
  if (const Tensor* tensor = run_time()) return tensor->dtype();
  if (std::holds_alternative<Dim>(payload_)) return DType::kInt64;
  if (std::holds_alternative<bool>(payload_)) return DType::kBool;
  return std::holds_alternative<double>(payload_) ? DType::kFloat64 : DType::kComplex128;
}

std::optional<double> Scalar::known() const {
  if (const auto* real = std::get_if<double>(&payload_)) return *real;
  if (const auto* flag = std::get_if<bool>(&payload_)) return *flag ? 1.0 : 0.0;
  const auto* dim = std::get_if<Dim>(&payload_);
  if (dim != nullptr && dim->known()) return static_cast<double>(*dim->known());
  return std::nullopt;
}

std::optional<std::complex<double>> Scalar::known_complex() const {
  if (const auto* value = std::get_if<std::complex<double>>(&payload_)) return *value;
  return known();
}

Dim Scalar::ToDim() const {
  if (const auto* dim = std::get_if<Dim>(&payload_)) return *dim;
  if (const Tensor* tensor = run_time()) {
    return ElementAsDim(Cast(*tensor, DType::kInt64), is_bool() ? ir::Bounds{.lower = 0, .upper = 1} : ir::Bounds{});
  }
  const std::optional<double> value = known();
  RaiseUnless(value && std::abs(*value) < 0x1p63, "a complex, infinite or NaN number cannot be converted to an int");
  return static_cast<int64_t>(*value);
}

Tensor Scalar::ToTensor(Context& context, DType dtype) const {
  if (const Tensor* tensor = run_time()) return Cast(*tensor, dtype);
  const auto* dim = std::get_if<Dim>(&payload_);
  if (dim != nullptr && !dim->known()) return Cast(IntTensor(context, *dim), dtype);
  const std::complex<double> value = *known_complex();
  if (ir::IsComplex(dtype)) {
    return Tensor::Complex(RealsTensor(context, std::array{value.real(), value.imag()}, ir::StoredAs(dtype)));
  }
  if (dim != nullptr) return Constant(context, ir::TensorData::FromInts(dtype, {}, std::array{*dim->known()}));
  return {context, context.builder().Number(dtype == DType::kBool ? value != 0.0 : value.real(), dtype)};
}

}  // namespace tsonnx::lowering
