#include "symbolics/common/python_numbers.h"

#include <cmath>
#include <complex>
#include <functional>
#include <memory>
#include <utility>

namespace tsonnx::symbolics::python {
namespace {

// Up to here a float64 holds every integer, and a quotient of two is never rounded onto a third.
constexpr int64_t kExactLimit = int64_t{1} << 53;

// Notes that a run-time float is the quotient of two ints, of which the second is positive.
struct Quotient : Note {
  Quotient(Dim top, Dim bottom) : numerator(std::move(top)), denominator(std::move(bottom)) {}

  Dim numerator;
  Dim denominator;
};

const Quotient* QuotientOf(const Scalar& number) {
  return number.run_time() != nullptr ? number.run_time()->note<Quotient>() : nullptr;
}

bool IsExactAsFloat(const Dim& value) {
  const ir::Bounds bounds = value.bounds();
  return bounds.lower > -kExactLimit && bounds.upper < kExactLimit;
}

Scalar Noted(const Scalar& number, const Dim& numerator, const Dim& denominator) {
  if (number.run_time() == nullptr || !IsExactAsFloat(numerator) || !Provably(Less(0, denominator))) return number;
  return Scalar::Of(number.run_time()->WithNote(std::make_shared<Quotient>(numerator, denominator)));
}

// The int that a number is known to equal exactly.
std::optional<Dim> WholeValue(const Scalar& number) {
  if (number.is_int()) return IsExactAsFloat(number.ToDim()) ? std::optional(number.ToDim()) : std::nullopt;
  if (const Quotient* quotient = QuotientOf(number)) {
    return quotient->denominator == 1 ? std::optional(quotient->numerator) : std::nullopt;
  }
  const std::optional<double> value = number.known();
  if (!value || std::abs(*value) >= kExactLimit || *value != std::floor(*value)) return std::nullopt;
  return number.ToDim();
}

// Applies an operator that doubles, complex numbers and tensors all have.
template <typename Operation>
Scalar Inexact(Context& context, const Scalar& a, const Scalar& b, Operation operation) {
  if (const auto x = a.known(), y = b.known(); x && y) return operation(*x, *y);
  if (const auto x = a.known_complex(), y = b.known_complex(); x && y) return operation(*x, *y);
  const Tensor x = RealTensor(context, a);
  return Scalar::Of(operation(x, RealTensor(context, b)));
}

// The same for an operator under which ints stay ints.
template <typename Operation>
Scalar Arithmetic(Context& context, const Scalar& a, const Scalar& b, Operation operation) {
  if (IsIntegral(a) && IsIntegral(b)) return operation(a.ToDim(), b.ToDim());
  const Scalar result = Inexact(context, a, b, operation);
  const std::optional<Dim> x = WholeValue(a);
  const std::optional<Dim> y = WholeValue(b);
  return x && y ? Noted(result, operation(*x, *y), 1) : result;
}

template <typename Holds>
Scalar Compare(Context& context, const Scalar& a, const Scalar& b, std::string_view op,
               Truth (*decide)(const Dim&, const Dim&), Holds holds) {
  DType dtype = kFloat64;
  if (IsIntegral(a) && IsIntegral(b)) {
    const Truth truth = decide(a.ToDim(), b.ToDim());
    if (truth != Truth::kUnknown) return Provably(truth);
    dtype = kInt64;
  } else if (const auto x = a.known(), y = b.known(); x && y) {
    return holds(*x, *y);
  }
  Require(!a.is_complex() && !b.is_complex(), "complex numbers can only be compared when they are constants");
  const Tensor left = a.ToTensor(context, dtype);
  return Scalar::Of(Binary(op, left, b.ToTensor(context, dtype)));
}

}  // namespace

Scalar NumberAt(Call& call, size_t position) { return call.scalar(call.schema().arguments.at(position).name); }

Tensor RealTensor(Context& context, const Scalar& number) {
  if (number.is_complex()) {
    RefuseWithHint("this is not supported on Python's complex numbers", "compute on a complex tensor instead");
  }
  return number.ToTensor(context, kFloat64);
}

Scalar ToBool(Context& context, const Scalar& number) {
  if (number.is_bool()) return number;
  if (number.is_complex() && number.run_time() != nullptr) return Scalar::Of(Cast(*number.run_time(), kBool));
  return Not(IsEqual(context, number, 0));
}

Scalar ToFloat(Context& context, const Scalar& number) {
  if (number.is_float()) return number;
  if (const auto value = number.known()) return *value;
  const Scalar result = Scalar::Of(RealTensor(context, number));
  return number.is_int() ? Noted(result, number.ToDim(), 1) : result;
}

Scalar Not(const Scalar& a) { return a.run_time() != nullptr ? Scalar::Of(!*a.run_time()) : a.Is(0); }

Scalar And(const Scalar& a, const Scalar& b) {
  if (a.run_time() == nullptr) return a.Is(0) ? a : b;
  if (b.run_time() == nullptr) return b.Is(0) ? b : a;
  return Scalar::Of(*a.run_time() & *b.run_time());
}

Scalar Or(const Scalar& a, const Scalar& b) {
  if (a.run_time() == nullptr) return a.Is(0) ? b : a;
  if (b.run_time() == nullptr) return b.Is(0) ? a : b;
  return Scalar::Of(*a.run_time() | *b.run_time());
}

Scalar IsEqual(Context& context, const Scalar& a, const Scalar& b) {
  const auto x = a.known_complex();
  const auto y = b.known_complex();
  if (x && y && (a.is_complex() || b.is_complex())) return *x == *y;
  return Compare(context, a, b, "Equal", ir::Equal, std::equal_to());
}

Scalar IsLess(Context& context, const Scalar& a, const Scalar& b) {
  return Compare(context, a, b, "Less", ir::Less, std::less());
}

Scalar IsAtMost(Context& context, const Scalar& a, const Scalar& b) {
  return Compare(context, a, b, "LessOrEqual", ir::LessOrEqual, std::less_equal());
}

Scalar Choose(Context& context, const Scalar& condition, const Scalar& a, const Scalar& b) {
  if (condition.run_time() == nullptr) return condition.Is(0) ? b : a;
  const Tensor first = a.ToTensor(context, a.dtype());
  const Tensor second = b.ToTensor(context, a.dtype());
  if (!a.is_float()) return Scalar::Of(Where(*condition.run_time(), first, second));
  // ONNX Runtime's Where loses the sign of a zero.
  return Scalar::Of(Gather(Stack({second, first}, 0), 0, Cast(*condition.run_time(), kInt64)));
}

Scalar Plus(Context& context, const Scalar& a, const Scalar& b) {
  return Arithmetic(context, a, b, [](const auto& x, const auto& y) { return x + y; });
}

Scalar Minus(Context& context, const Scalar& a, const Scalar& b) {
  return Arithmetic(context, a, b, [](const auto& x, const auto& y) { return x - y; });
}

Scalar Times(Context& context, const Scalar& a, const Scalar& b) {
  return Arithmetic(context, a, b, [](const auto& x, const auto& y) { return x * y; });
}

Scalar Over(Context& context, const Scalar& a, const Scalar& b) {
  const Scalar result = Inexact(context, a, b, [](const auto& x, const auto& y) { return x / y; });
  const std::optional<Dim> x = WholeValue(a);
  const std::optional<Dim> y = WholeValue(b);
  return x && y ? Noted(result, *x, *y) : result;
}

Scalar Least(Context& context, const Scalar& a, const Scalar& b) {
  if (IsIntegral(a) && IsIntegral(b)) return Min(a.ToDim(), b.ToDim());
  const Scalar x = ToFloat(context, a);
  const Scalar y = ToFloat(context, b);
  return Choose(context, IsLess(context, x, y), x, y);
}

Scalar Greatest(Context& context, const Scalar& a, const Scalar& b) {
  if (IsIntegral(a) && IsIntegral(b)) return Max(a.ToDim(), b.ToDim());
  const Scalar x = ToFloat(context, a);
  const Scalar y = ToFloat(context, b);
  return Choose(context, IsLess(context, y, x), x, y);
}

Dim RoundedDown(const Scalar& number) {
  if (!number.is_float()) return number.ToDim();
  if (const Quotient* quotient = QuotientOf(number)) return FloorDiv(quotient->numerator, quotient->denominator);
  const std::optional<double> value = number.known();
  return (value ? Scalar(std::floor(*value)) : Scalar::Of(Floor(*number.run_time()))).ToDim();
}

Dim RoundedUp(const Scalar& number) {
  if (!number.is_float()) return number.ToDim();
  if (const Quotient* quotient = QuotientOf(number)) return CeilDiv(quotient->numerator, quotient->denominator);
  const std::optional<double> value = number.known();
  return (value ? Scalar(std::ceil(*value)) : Scalar::Of(Ceil(*number.run_time()))).ToDim();
}

Dim Truncated(const Scalar& number) {
  const Quotient* quotient = QuotientOf(number);
  const bool is_floor = quotient != nullptr && (quotient->denominator == 1 || quotient->numerator.bounds().lower >= 0);
  return is_floor ? RoundedDown(number) : number.ToDim();
}

Dim RangeLength(const Dim& start, const Dim& end, const Dim& step) {
  RaiseUnless(step != 0, "the step of a range or slice must not be zero");
  return Max(Provably(Less(step, 0)) ? CeilDiv(start - end, -step) : CeilDiv(end - start, step), 0);
}

}  // namespace tsonnx::symbolics::python
