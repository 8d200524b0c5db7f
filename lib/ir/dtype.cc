#include "lib/ir/dtype.h"

#include <algorithm>
#include <array>
#include <cfloat>

#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

struct Traits {
  DType dtype;
  std::string_view name;
  int bytes;
  int64_t onnx_code;
  int64_t torch_code;
  DType stored_as;
  double lowest = 0;
  double highest = 0;
};

using enum DType;
constexpr int64_t kNotInOnnx = -1;
constexpr int64_t kNotInTorch = INT64_MIN;
constexpr double kBFloat16Max = 0x1.fep127;

// In the order of the enum.
constexpr std::array kTraits = {
    Traits{kBool, "bool", 1, 9, 11, kBool, 0, 1},
    Traits{kUInt8, "uint8", 1, 2, 0, kUInt8, 0, UINT8_MAX},
    Traits{kInt8, "int8", 1, 3, 1, kInt8, INT8_MIN, INT8_MAX},
    Traits{kInt16, "int16", 2, 5, 2, kInt16, INT16_MIN, INT16_MAX},
    Traits{kInt32, "int32", 4, 6, 3, kInt32, INT32_MIN, INT32_MAX},
    Traits{kInt64, "int64", 8, 7, 4, kInt64, -0x1p63, 0x1p63},
    Traits{kUInt16, "uint16", 2, 4, 27, kUInt16, 0, UINT16_MAX},
    Traits{kUInt32, "uint32", 4, 12, 28, kUInt32, 0, UINT32_MAX},
    Traits{kUInt64, "uint64", 8, 13, 29, kUInt64, 0, 0x1p64},
    Traits{kFloat16, "float16", 2, 10, 5, kFloat16, -65504, 65504},
    Traits{kBFloat16, "bfloat16", 2, 16, 15, kBFloat16, -kBFloat16Max, kBFloat16Max},
    Traits{kFloat32, "float32", 4, 1, 6, kFloat32, -FLT_MAX, FLT_MAX},
    Traits{kFloat64, "float64", 8, 11, 7, kFloat64, -DBL_MAX, DBL_MAX},
    Traits{kInt4, "int4", 1, 22, kNotInTorch, kInt4, -8, 7},
    Traits{kComplex32, "complex32", 4, kNotInOnnx, 8, kFloat16},
    Traits{kComplex64, "complex64", 8, kNotInOnnx, 9, kFloat32},
    Traits{kComplex128, "complex128", 16, kNotInOnnx, 10, kFloat64},
    Traits{kQUInt8, "quint8", 1, kNotInOnnx, 13, kUInt8},
    Traits{kQInt8, "qint8", 1, kNotInOnnx, 12, kInt8},
    Traits{kQInt32, "qint32", 4, kNotInOnnx, 14, kInt32},
};

const Traits& Of(DType dtype) { return kTraits.at(static_cast<size_t>(dtype)); }

DType FromCode(int64_t code, int64_t Traits::* numbering, std::string_view system) {
  const auto* found = std::ranges::find(kTraits, code, numbering);
  Require(found != kTraits.end(), system, " dtype number ", code, " is not supported");
  return found->dtype;
}

}  // namespace

std::string_view Name(DType dtype) { return Of(dtype).name; }
int ByteSize(DType dtype) { return Of(dtype).bytes; }
DType StoredAs(DType dtype) { return Of(dtype).stored_as; }
double Lowest(DType dtype) { return Of(dtype).lowest; }
double Highest(DType dtype) { return Of(dtype).highest; }

DType ComplexOf(DType dtype) {
  if (IsComplex(dtype)) return dtype;
  if (dtype == kFloat16) return kComplex32;
  return dtype == kFloat64 ? kComplex128 : kComplex64;
}

int64_t OnnxCode(DType dtype) {
  Require(Of(dtype).onnx_code != kNotInOnnx, "a ", dtype, " tensor is not supported here");
  return Of(dtype).onnx_code;
}

int64_t TorchCode(DType dtype) { return Of(dtype).torch_code; }
DType FromOnnxCode(int64_t code) { return FromCode(code, &Traits::onnx_code, "ONNX"); }
DType FromTorchCode(int64_t code) { return FromCode(code, &Traits::torch_code, "PyTorch"); }

}  // namespace tsonnx::ir
