#pragma once

#include <cstdint>
#include <string_view>

namespace tsonnx::ir {

// Complex and quantized dtypes are logical only: no value in a graph has one. See StoredAs.
enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kInt4,  // two to a byte; only a deferred weight has it
  kComplex32,
  kComplex64,
  kComplex128,
  kQUInt8,
  kQInt8,
  kQInt32,
};

constexpr bool IsInteger(DType t) { return t >= DType::kUInt8 && t <= DType::kUInt64; }
constexpr bool IsFloating(DType t) { return t >= DType::kFloat16 && t <= DType::kFloat64; }
constexpr bool IsHalf(DType t) { return t == DType::kFloat16 || t == DType::kBFloat16; }
constexpr bool IsComplex(DType t) { return t >= DType::kComplex32 && t <= DType::kComplex128; }
constexpr bool IsQuantized(DType t) { return t >= DType::kQUInt8; }
constexpr bool IsUnsigned(DType t) { return t == DType::kUInt8 || (t >= DType::kUInt16 && t <= DType::kUInt64); }

std::string_view Name(DType dtype);  // PyTorch's spelling: "float32"
int ByteSize(DType dtype);
DType StoredAs(DType dtype);   // complex64 -> float32, quint8 -> uint8, any other unchanged
DType ComplexOf(DType dtype);  // float32 -> complex64

// The finite range of a real dtype.
double Lowest(DType dtype);
double Highest(DType dtype);

// TensorProto.DataType, as in Cast's `to`.
int64_t OnnxCode(DType dtype);
DType FromOnnxCode(int64_t code);

// c10::ScalarType, which is how TorchScript passes a dtype around.
int64_t TorchCode(DType dtype);
DType FromTorchCode(int64_t code);

template <typename Sink>
void AbslStringify(Sink& sink, DType dtype) {
  sink.Append(Name(dtype));
}

}  // namespace tsonnx::ir
