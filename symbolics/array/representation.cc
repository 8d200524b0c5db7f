// Operators on the bits of numbers. ONNX cannot reinterpret a float, so exact arithmetic finds its fields.

#include <cstdint>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/lanes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"
#include "symbolics/common/spatial.h"

namespace tsonnx::symbolics::representation {
namespace {

// In two steps, because the power alone may be out of range when the product is not.
Tensor TimesPowerOfTwo(const Tensor& x, const Tensor& exponent) {
  const Tensor half = Floor(exponent * 0.5);
  return x * Pow(2, half) * Pow(2, exponent - half);
}

Value Ldexp(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor exponent = call.tensor("other");
  if (IsFloating(self.dtype()) && !IsFloating(exponent.dtype())) {
    constexpr double kLargest = 2046;  // twice the largest exponent of a float64
    const Tensor bounded = Minimum(Maximum(Cast(exponent, kFloat64), -kLargest), kLargest);
    return Cast(TimesPowerOfTwo(Cast(self, kFloat64), bounded), self.dtype());
  }
  const Tensor power = Pow(2, IsFloating(exponent.dtype()) ? exponent : Cast(exponent, DefaultDType(call)));
  const DType dtype = ResultType(call, Values{self, power});
  return Cast(self, dtype) * Cast(power, dtype);
}

// x = mantissa * 2^exponent with the mantissa's magnitude in [0.5, 1), both as float64.
struct Decomposed {
  Tensor mantissa;
  Tensor exponent;  // 0 for zero, infinity and NaN
};

Decomposed Decompose(const Tensor& number) {
  const Tensor x = Cast(number, kFloat64);
  const Tensor nearest = Round(Log(Abs(x)) * std::numbers::log2e);
  const Tensor regular = IsFinite(nearest);
  const Tensor exponent = Where(regular, nearest + Cast(Abs(x) >= Pow(2, nearest), kFloat64), 0);
  return {.mantissa = TimesPowerOfTwo(x, -exponent), .exponent = exponent};
}

Value Frexp(Call& call) {
  const Tensor self = call.tensor("self");
  const auto [mantissa, exponent] = Decompose(self);
  return Tuple{{Cast(mantissa, self.dtype()), Cast(exponent, kInt32)}};
}

struct Precision {
  int digits;           // bits of the mantissa
  int lowest_exponent;  // of the smallest number above zero
};

Precision PrecisionOf(DType dtype) {
  if (dtype == kFloat16) return {.digits = 11, .lowest_exponent = -24};
  if (dtype == kBFloat16) return {.digits = 8, .lowest_exponent = -133};
  if (dtype == kFloat32) return {.digits = 24, .lowest_exponent = -149};
  return {.digits = 53, .lowest_exponent = -1074};
}

Tensor NextAfter(const Tensor& from, const Tensor& toward) {
  const DType dtype = from.dtype();
  const auto [digits, lowest_exponent] = PrecisionOf(dtype);
  const auto [mantissa, exponent] = Decompose(from);
  const Tensor x = Cast(from, kFloat64);
  const Tensor direction = Emit("Sign", {Cast(toward, kFloat64) - x});
  // Just inside a power of two, numbers lie twice as close.
  const Tensor spacing = exponent - digits - Cast(Eq(mantissa * direction, -0.5), kFloat64);
  const Tensor step = Pow(2, Where(Eq(x, 0), lowest_exponent, Maximum(spacing, lowest_exponent)));
  const Tensor next = Where(IsInf(x), direction * -Highest(dtype), x + direction * step);
  return Where(Ne(from, toward), Cast(next, dtype), toward);
}

// The fields of a floating dtype, in an int64.
struct Fields {
  explicit Fields(DType dtype) : precision(PrecisionOf(dtype)), width(8 * ByteSize(dtype)) {}

  int64_t unit() const { return int64_t{1} << (precision.digits - 1); }  // of the exponent
  int64_t infinity() const { return ((int64_t{1} << (width - precision.digits)) - 1) * unit(); }
  int64_t sign() const { return INT64_MIN >> (64 - width); }

  Precision precision;
  int width;
};

// Of the number in this dtype, as a signed integer of as many bits, in an int64. Every NaN counts as the positive quiet
// one.
Tensor BitsOf(const Tensor& number, DType dtype) {
  const Fields fields(dtype);
  const auto [digits, lowest_exponent] = fields.precision;
  const Tensor x = Cast(number, kFloat64);
  const Tensor place = Where(Eq(x, 0), lowest_exponent, Maximum(Decompose(x).exponent - digits, lowest_exponent));
  const Tensor finite =
      Cast(place - lowest_exponent, kInt64) * fields.unit() + Cast(TimesPowerOfTwo(Abs(x), -place), kInt64);
  const Tensor magnitude =
      Where(IsNaN(x), fields.infinity() + fields.unit() / 2, Where(IsInf(x), fields.infinity(), finite));
  return Where(SignBit(x), magnitude + fields.sign(), magnitude);
}

// The reverse.
Tensor FromBits(const Tensor& bits, DType dtype) {
  const Fields fields(dtype);
  const Tensor magnitude = Where(bits < 0, bits - fields.sign(), bits);
  const Tensor steps = Maximum(magnitude / fields.unit() - 1, 0);  // of the exponent, above its lowest
  const Tensor finite = TimesPowerOfTwo(Cast(magnitude - steps * fields.unit(), kFloat64),
                                        Cast(steps, kFloat64) + fields.precision.lowest_exponent);
  const Tensor size =
      Where(magnitude > fields.infinity(), kNaN, Where(Eq(magnitude, fields.infinity()), kInfinity, finite));
  return Cast(size * (1 - 2 * Cast(bits < 0, kFloat64)), dtype);
}

// No operator reads the payload of a NaN, so the way back starts from these.
struct MadeOfBits : Note {
  explicit MadeOfBits(Tensor of) : bits(std::move(of)) {}

  Tensor bits;
};

// Each run of `count` integers of `width` bits along the last axis as one, with the lowest bits first.
Tensor JoinedBits(const Tensor& narrow, int64_t count, int width) {
  const Dim length = FloorDiv(narrow.size(-1), count);
  const Tensor runs = Reshape(Cast(narrow, kInt64), WithLastSizes(narrow, 1, {length, count}));
  const int64_t unit = int64_t{1} << width;
  Tensor wide = Remainder(Select(runs, -1, count - 1) + (unit / 2), unit) - (unit / 2);  // which bears the sign
  for (int64_t i = count - 2; i >= 0; --i) wide = (wide * unit) + Remainder(Select(runs, -1, i), unit);
  return wide;
}

// The reverse.
Tensor SplitBits(const Tensor& wide, int64_t count, int width) {
  const int64_t unit = int64_t{1} << width;
  Tensors parts;
  for (Tensor rest = Cast(wide, kInt64); std::ssize(parts) < count; rest = (rest - parts.back()) / unit) {
    parts.push_back(Remainder(rest, unit));
  }
  return Reshape(Stack(parts, -1), WithLastSizes(wide, 1, {wide.size(-1) * count}));
}

Value ViewAsDType(Call& call) {
  const Tensor self = call.tensor("self");
  const DType from = self.dtype();
  const DType to = call.dtype("dtype");
  if (from == to) return self;
  if (to == kBool || StoredAs(to) != to) {
    RefuseWithHint(absl::StrCat("ONNX cannot reinterpret the bits of ", from, " as ", to),
                   "convert the values with to(dtype), or reinterpret them outside the model");
  }
  const auto from_width = static_cast<int>(8 * ByteSize(from));
  const auto to_width = static_cast<int>(8 * ByteSize(to));
  RaiseUnless(from_width == to_width || self.rank() > 0, "a 0-d tensor cannot be viewed as a dtype of another size");
  if ((IsFloating(from) || IsFloating(to) || from_width != to_width) && TargetHas(call, Fault::kNarrowKernels))
    RefuseForTarget(call, "has no 64 bits to take a number apart in");
  const auto* source = self.note<MadeOfBits>();
  Tensor integers = source != nullptr ? source->bits : IsFloating(from) ? BitsOf(self, from) : self;
  if (from_width < to_width) integers = JoinedBits(integers, to_width / from_width, from_width);
  if (from_width > to_width) integers = SplitBits(integers, from_width / to_width, to_width);
  if (!IsFloating(to)) return Cast(integers, to);
  const Tensor bits = Cast(Cast(integers, to_width == 16 ? kInt16 : to_width == 32 ? kInt32 : kInt64), kInt64);
  return FromBits(bits, to).WithNote(std::make_shared<MadeOfBits>(bits));
}

Value Hash(Call& call) {
  RaiseUnless(call.integer("mode") == 0, "unknown hash_tensor mode");
  const auto [self, axes, keepdim] = ReadReduction(call);
  Tensor bits = IsFloating(self.dtype()) ? BitsOf(self, kFloat64) : Cast(self, kInt64);
  const auto combine = [](const Tensors& a, const Tensors& b) { return Tensors{Binary("BitwiseXor", a[0], b[0])}; };
  for (const int64_t axis : axes) {
    bits = Slice(PrefixScan({PadAxis(bits, axis, 1, 0)}, axis, combine).front(), axis, -1);
  }
  return Cast(keepdim ? bits : Squeeze(bits, axes), kUInt64);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::ldexp.Tensor", Ldexp);
  registry.Add({"aten::frexp.Tensor", "prims::frexp"}, Frexp);
  AddFloating(registry, {"aten::nextafter", "prims::nextafter"}, Elementwise(NextAfter));
  registry.Add({"aten::view.dtype", "aten::view_copy.dtype"}, ViewAsDType);
  registry.Add("aten::hash_tensor", Hash);
}

}  // namespace tsonnx::symbolics::representation
