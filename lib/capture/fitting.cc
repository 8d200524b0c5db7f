#include "lib/capture/fitting.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "lib/ir/bounds.h"
#include "lib/ir/shape.h"

namespace tsonnx::capture {
namespace {

using tape::Operand;

constexpr size_t kLeastValues = 4;  // two find a line, and the others test it
constexpr int64_t kLargestDivisor = 64;
constexpr size_t kPinsInPairs = 6;

// An expression, and its value in each recording.
struct Candidate {
  Operand operand;
  ir::Ints values;
};

int64_t Difference(int64_t a, int64_t b) { return ir::WrappingAdd(a, ir::WrappingMul(b, -1)); }

Candidate Number(int64_t value, const Candidate& like) {
  return {Operand::Constant(value), ir::Ints(like.values.size(), value)};
}

template <typename Operation>
Candidate Applied(const std::string& key, const Candidate& a, const Candidate& b, Operation operation) {
  Candidate result{Operand::Call(key, {a.operand, b.operand})};
  std::ranges::transform(a.values, b.values, std::back_inserter(result.values), operation);
  return result;
}

// constant = slope * base + offset
std::optional<Operand> FitLine(const ir::Ints& constant, Candidate base) {
  const ir::Ints& x = base.values;
  if (std::set(x.begin(), x.end()).size() < kLeastValues) return std::nullopt;
  const size_t other = std::ranges::find_if(x, [&](int64_t value) { return value != x[0]; }) - x.begin();
  const int64_t slope = ir::FloorQuotient(Difference(constant[other], constant[0]), Difference(x[other], x[0]));
  const int64_t offset = Difference(constant[0], ir::WrappingMul(slope, x[0]));
  if (slope != 1) base = Applied("aten::mul.int", base, Number(slope, base), ir::WrappingMul);
  if (offset != 0) base = Applied("aten::add.int", base, Number(offset, base), ir::WrappingAdd);
  return base.values == constant ? std::optional(std::move(base.operand)) : std::nullopt;
}

// Only if no other divisor or rounding gives the same values.
std::optional<Operand> FitQuotient(const ir::Ints& constant, const Candidate& pin) {
  std::optional<Operand> found;
  for (int64_t divisor = 2; divisor <= kLargestDivisor; ++divisor) {
    for (int64_t added = 0; added < divisor; ++added) {
      Candidate quotient{Operand::Constant(0), pin.values};
      for (int64_t& value : quotient.values) value = ir::FloorQuotient(ir::WrappingAdd(value, added), divisor);
      if (!FitLine(constant, quotient)) continue;
      if (found) return std::nullopt;
      const Candidate sum = Applied("aten::add.int", pin, Number(added, pin), ir::WrappingAdd);
      found = FitLine(constant, Applied("aten::floordiv.int", sum, Number(divisor, pin), ir::FloorQuotient));
    }
  }
  return found;
}

std::optional<Operand> FitInts(const ir::Ints& constant, const std::vector<Candidate>& pins) {
  for (const Candidate& pin : pins) {
    if (auto line = FitLine(constant, pin)) return line;
  }
  const std::span nearest(pins.data(), std::min(pins.size(), kPinsInPairs));
  for (const Candidate& a : nearest) {
    for (const Candidate& b : nearest) {
      if (auto line = FitLine(constant, Applied("aten::mul.int", a, b, ir::WrappingMul))) return line;
      if (auto line = FitLine(constant, Applied("aten::add.int", a, b, ir::WrappingAdd))) return line;
      if (auto line = FitLine(constant, Applied("aten::sub.int", a, b, Difference))) return line;
    }
  }
  for (const Candidate& pin : nearest) {
    if (auto quotient = FitQuotient(constant, pin)) return quotient;
  }
  return std::nullopt;
}

std::optional<ir::Ints> WholeValues(const Series& series) {
  ir::Ints values;
  for (const c10::IValue& value : series) {
    const bool is_whole =
        value.isDouble() && std::abs(value.toDouble()) < 0x1p53 && std::fmod(value.toDouble(), 1) == 0;
    if (!value.isInt() && !is_whole) return std::nullopt;
    values.push_back(value.toScalar().toLong());
  }
  return values;
}

// A float that is a pin's own value, or its root, as in a scale for attention.
std::optional<Operand> FitFloat(const Series& constant, const PinSeries& pin) {
  std::set<double> seen;
  const auto fits = [&](const std::function<double(double)>& function) {
    return std::ranges::equal(constant, pin.values,
                              [&](const c10::IValue& got, const c10::IValue& read) {
                                if (!read.isInt() && !read.isDouble()) return false;
                                if (std::isfinite(got.toDouble())) seen.insert(got.toDouble());
                                return got.toDouble() == function(read.toScalar().toDouble());
                              }) &&
           seen.size() >= kLeastValues;
  };
  Operand real = pin.values.front().isInt() ? Operand::Call("aten::Float.int", {pin.operand}) : pin.operand;
  if (fits([](double x) { return x; })) return real;
  Operand root = Operand::Call("aten::sqrt.float", {real});
  if (fits([](double x) { return std::sqrt(x); })) return root;
  if (fits([](double x) { return 1 / std::sqrt(x); }))
    return Operand::Call("aten::div.float", {Operand::Constant(1.0), root});
  return std::nullopt;
}

}  // namespace

std::optional<Operand> Fit(const Series& constant, const std::vector<PinSeries>& pins) {
  const bool is_float = constant.front().isDouble();
  std::vector<Candidate> ints;
  for (const PinSeries& pin : pins) {
    if (auto fitted = is_float ? FitFloat(constant, pin) : std::nullopt) return fitted;
    if (pin.values.front().isInt()) ints.push_back({pin.operand, WholeValues(pin.values).value()});
  }
  const std::optional<ir::Ints> whole = WholeValues(constant);
  std::optional<Operand> fitted = whole ? FitInts(*whole, ints) : std::nullopt;
  return fitted && is_float ? Operand::Call("aten::Float.int", {*fitted}) : fitted;
}

}  // namespace tsonnx::capture
