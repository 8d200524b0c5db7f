// Python's `math` module, and round().

#include <cmath>
#include <numbers>
#include <numeric>

#include "symbolics/common/elementwise.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_numbers.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics::number_functions {
namespace {

using namespace python;

constexpr double kDegreesPerRadian = 180 / std::numbers::pi;
constexpr double kRadiansPerDegree = std::numbers::pi / 180;
constexpr int64_t kLargestFactorial = 20;  // that fits an int64

// A function of a float: how to compute it now, and how in the graph, if that is possible.
struct Function {
  std::string_view name;
  double (*now)(double);
  UnaryFunction later;
};

UnaryFunction Node(std::string_view op) {
  return [=](const Tensor& x) { return Emit(op, {x}); };
}

[[noreturn]] void RefuseRunTimeArgument() {
  RefuseWithHint("its argument is only known at run time", "use the function of the same name on a tensor");
}

double KnownAt(Call& call, size_t position) {
  const std::optional<double> value = NumberAt(call, position).known();
  if (!value) RefuseRunTimeArgument();
  return *value;
}

Scalar Apply(Context& context, const Function& function, const Scalar& a) {
  if (const auto value = a.known()) return function.now(*value);
  const Tensor x = RealTensor(context, a);
  if (!function.later) RefuseRunTimeArgument();
  return Scalar::Of(function.later(x));
}

Value Logarithm(Call& call) {
  const Function log{.now = std::log, .later = Log};
  const Scalar result = Apply(call, log, NumberAt(call, 0));
  return call.size() == 1 ? result : Over(call, result, Apply(call, log, NumberAt(call, 1)));
}

Symbolic OfTwoFloats(double (*now)(double, double), Tensor (*later)(const Tensor&, const Tensor&)) {
  return [=](Call& call) -> Value {
    const Scalar a = NumberAt(call, 0);
    const Scalar b = NumberAt(call, 1);
    if (const auto x = a.known(), y = b.known(); x && y) return now(*x, *y);
    const Tensor first = RealTensor(call, a);
    return Scalar::Of(later(first, RealTensor(call, b)));
  };
}

Symbolic Predicate(bool (*now)(double), Tensor (*later)(const Tensor&)) {
  return [=](Call& call) -> Value {
    const Scalar a = call.scalar("a");
    const std::optional<double> value = a.known();
    return value ? Scalar(now(*value)) : Scalar::Of(later(RealTensor(call, a)));
  };
}

Value GreatestCommonDivisor(Call& call) {
  const Dim a = call.dim("a");
  const Dim b = call.dim("b");
  if (const auto x = a.known(), y = b.known(); x && y) return std::gcd(*x, *y);
  const Tensors last = While(
      {Abs(IntTensor(call, a)), Abs(IntTensor(call, b))}, [](const Tensors& pair) { return pair[1] > 0; },
      [](const Tensors& pair) { return Tensors{pair[1], Remainder(pair[0], pair[1])}; });
  return Scalar::Of(last[0]);
}

Value Factorial(Call& call) {
  const Dim n = call.dim("a");
  RaiseUnless(Possibly(Less(-1, n)), "factorial() is not defined for negative values");
  Ints table = {1};
  for (int64_t i = 1; i <= kLargestFactorial; ++i) table.push_back(table.back() * i);
  return Scalar::Of(Select(IntsTensor(call, table), 0, n));
}

Value SplitWhole(Call& call) {
  double whole = 0;
  const double fraction = std::modf(KnownAt(call, 0), &whole);
  return Tuple{{fraction, whole}};
}

Value SplitExponent(Call& call) {
  int exponent = 0;
  const double mantissa = std::frexp(KnownAt(call, 0), &exponent);
  return Tuple{{mantissa, exponent}};
}

std::vector<Function> Functions() {
  return {
      {"aten::sqrt", std::sqrt, Sqrt},
      {"aten::exp", std::exp, Exp},
      {"aten::expm1", std::expm1, Expm1},
      {"aten::log1p", std::log1p, Log1p},
      {"aten::log10", std::log10, [](const Tensor& x) { return Log(x) / std::numbers::ln10; }},
      {"aten::sin", std::sin, Sin},
      {"aten::cos", std::cos, Cos},
      {"aten::tan", std::tan, [](const Tensor& x) { return Sin(x) / Cos(x); }},
      {"aten::asin", std::asin, Node("Asin")},
      {"aten::acos", std::acos, Node("Acos")},
      {"aten::atan", std::atan, Node("Atan")},
      {"aten::sinh", std::sinh, Node("Sinh")},
      {"aten::cosh", std::cosh, Node("Cosh")},
      {"aten::tanh", std::tanh, Tanh},
      {"aten::asinh", std::asinh, Node("Asinh")},
      {"aten::acosh", std::acosh, Node("Acosh")},
      {"aten::atanh", std::atanh, Node("Atanh")},
      {"aten::erf", std::erf, Erf},
      {"aten::erfc", std::erfc, Erfc},
      {"aten::gamma", std::tgamma, nullptr},
      {"aten::lgamma", std::lgamma, nullptr},
      {"aten::fabs", std::fabs, Abs},
      {"aten::round", std::nearbyint, Round},  // which TorchScript leaves a float
      {"aten::degrees", [](double x) { return x * kDegreesPerRadian; },
       [](const Tensor& x) { return x * kDegreesPerRadian; }},
      {"aten::radians", [](double x) { return x * kRadiansPerDegree; },
       [](const Tensor& x) { return x * kRadiansPerDegree; }},
  };
}

}  // namespace

void Register(Registry& registry) {
  for (const Function& function : Functions()) {
    registry.AddForNonTensors(function.name,
                              [=](Call& call) -> Value { return Apply(call, function, call.scalar("a")); });
  }
  registry.AddForNonTensors("aten::log", Logarithm);
  registry.AddForNonTensors("aten::floor", [](Call& call) -> Value { return RoundedDown(call.scalar("a")); });
  registry.AddForNonTensors("aten::ceil", [](Call& call) -> Value { return RoundedUp(call.scalar("a")); });
  registry.AddForNonTensors("aten::atan2", OfTwoFloats(std::atan2, Atan2));
  registry.AddForNonTensors("aten::copysign", OfTwoFloats(std::copysign, CopySign));
  registry.Add("aten::isnan.float", Predicate([](double x) { return std::isnan(x); }, IsNaN));
  registry.Add("aten::isinf.float", Predicate([](double x) { return std::isinf(x); }, IsInf));
  registry.Add("aten::isfinite.float", Predicate([](double x) { return std::isfinite(x); }, IsFinite));
  registry.Add("aten::gcd.int", GreatestCommonDivisor);
  registry.Add("aten::factorial.int", Factorial);
  registry.Add("aten::modf", SplitWhole);
  registry.Add("aten::frexp", SplitExponent);
  registry.Add("aten::ldexp", [](Call& call) -> Value { return std::scalbln(KnownAt(call, 0), call.integer("i")); });
  registry.AddForNonTensors("aten::mathremainder",
                            [](Call& call) -> Value { return std::remainder(KnownAt(call, 0), KnownAt(call, 1)); });
}

}  // namespace tsonnx::symbolics::number_functions
