#include "lib/ir/tensor_data.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <utility>

#include "lib/ir/mapped_file.h"
#include "lib/ir/refusal.h"

namespace tsonnx::ir {
namespace {

// A 16-bit IEEE float with this many bits of fraction.
template <int kFractionBits>
class Half {
 public:
  Half() = default;
  explicit Half(float value) : bits_((std::signbit(value) ? kSign : 0) | EncodeMagnitude(std::abs(value))) {}

  explicit operator double() const {
    const int magnitude = bits_ & ~kSign;
    const int exponent = std::max(magnitude >> kFractionBits, 1) - 1;
    double value = std::ldexp(magnitude - (exponent << kFractionBits), exponent + kMinExponent - kFractionBits);
    if (magnitude >= kInfinity) value = magnitude == kInfinity ? INFINITY : NAN;
    return (bits_ & kSign) != 0 ? -value : value;
  }

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kInfinity = kSign - (1 << kFractionBits);
  static constexpr int kMinExponent = 2 - (1 << (14 - kFractionBits));

  // Rounds to the nearest, ties to even. A carry out of the fraction lands in the exponent, as it should.
  static int EncodeMagnitude(double value) {
    if (std::isnan(value)) return kInfinity | (1 << (kFractionBits - 1));
    if (std::isinf(value)) return kInfinity;
    const int exponent = std::max(std::ilogb(value), kMinExponent);
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(value, kFractionBits - exponent)));
    return std::min(((exponent - kMinExponent) << kFractionBits) + significand, kInfinity);
  }

  uint16_t bits_ = 0;
};

// Calls `visit` with a value of the C++ type that holds one element.
template <typename Visitor>
auto WithElementType(DType dtype, const Visitor& visit) {
  switch (dtype) {
    case DType::kBool:
      return visit(bool{});
    case DType::kUInt8:
      return visit(uint8_t{});
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kUInt16:
      return visit(uint16_t{});
    case DType::kUInt32:
      return visit(uint32_t{});
    case DType::kUInt64:
      return visit(uint64_t{});
    case DType::kFloat16:
      return visit(Half<10>{});
    case DType::kBFloat16:
      return visit(Half<7>{});
    case DType::kFloat32:
      return visit(float{});
    case DType::kFloat64:
      return visit(double{});
    default:
      Refuse("a ", dtype, " constant is not supported here");
  }
}

// A cast that is defined everywhere: floats that no int64 holds saturate, and NaN gives what x86 gives.
template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_class_v<From>) {
    return Convert<To>(static_cast<double>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    if (value >= 0x1p63)
      return value < 0x1p64 && std::same_as<To, uint64_t> ? To(value) : std::numeric_limits<To>::max();
    if (value < -0x1p63) return std::numeric_limits<To>::min();
    return static_cast<To>(std::isnan(value) ? INT64_MIN : static_cast<int64_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

int64_t Count(const std::vector<int64_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

template <typename From>
TensorData Encode(DType dtype, std::vector<int64_t> shape, std::span<const From> values) {
  Require(std::ssize(values) == Count(shape), "a constant of ", Count(shape), " elements was given ", values.size());
  return WithElementType(dtype, [&]<typename Element>(Element) {
    const auto storage = std::make_shared<std::vector<std::byte>>(std::max<size_t>(values.size(), 1) * sizeof(Element));
    for (size_t i = 0; i < values.size(); ++i) {
      const auto element = Convert<Element>(values[i]);
      std::memcpy(storage->data() + (i * sizeof(Element)), &element, sizeof(Element));
    }
    return TensorData(dtype, std::move(shape), {storage, storage->data()});
  });
}

template <typename To>
void Decode(const TensorData& data, int64_t first, std::span<To> values) {
  Require(first >= 0 && first + std::ssize(values) <= data.numel(), "a constant has no element ", first);
  WithElementType(data.dtype(), [&]<typename Element>(Element element) {
    const std::byte* source = data.bytes().data() + (first * sizeof(Element));
    for (To& value : values) {
      std::memcpy(&element, source, sizeof(Element));
      value = Convert<To>(element);
      source += sizeof(Element);
    }
  });
}

template <typename To>
To DecodeOne(const TensorData& data, int64_t index) {
  To value{};
  Decode<To>(data, index, {&value, 1});
  return value;
}

template <typename To>
std::vector<To> DecodeAll(const TensorData& data) {
  std::vector<To> values(data.numel());
  Decode<To>(data, 0, values);
  return values;
}

std::string_view AsChars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

TensorData::TensorData(DType dtype, std::vector<int64_t> shape, std::shared_ptr<const std::byte> bytes)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(std::move(bytes)) {}

TensorData TensorData::FromInts(DType dtype, std::vector<int64_t> shape, std::span<const int64_t> values) {
  return Encode(dtype, std::move(shape), values);
}

TensorData TensorData::FromDoubles(DType dtype, std::vector<int64_t> shape, std::span<const double> values) {
  return Encode(dtype, std::move(shape), values);
}

int64_t TensorData::numel() const { return Count(shape_); }
int64_t TensorData::IntAt(int64_t index) const { return DecodeOne<int64_t>(*this, index); }
double TensorData::DoubleAt(int64_t index) const { return DecodeOne<double>(*this, index); }
std::vector<int64_t> TensorData::ToInts() const { return DecodeAll<int64_t>(*this); }
std::vector<double> TensorData::ToDoubles() const { return DecodeAll<double>(*this); }

bool operator==(const TensorData& a, const TensorData& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  if (a.bytes_ == b.bytes_) return true;
  const bool are_equal = AsChars(a.bytes()) == AsChars(b.bytes());
  for (const TensorData* read : {&a, &b}) ReleasePages(read->bytes());
  return are_equal;
}

size_t TensorData::Hash() const {
  // Only the two ends are read, so that hashing a weight does not page it in.
  constexpr size_t kSampleBytes = 1024;
  const size_t sample = std::min(byte_size(), kSampleBytes);
  const std::hash<std::string_view> hash_chars;
  size_t hash = hash_chars(AsChars(bytes().first(sample))) + static_cast<size_t>(dtype_);
  if (sample < byte_size()) hash = (hash * 31) + hash_chars(AsChars(bytes().last(sample)));
  if (sample < byte_size()) ReleasePages(bytes());
  for (const int64_t size : shape_) hash = (hash * 31) + static_cast<size_t>(size);
  return hash;
}

}  // namespace tsonnx::ir
