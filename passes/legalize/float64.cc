// Tan(x), in float64  =>  a quotient of Sin
//
// Functions that ONNX Runtime has for float32 alone, built from those it has for float64 and about as accurate; and
// forms that keep its optimiser from treating float64 as float32.

#include <algorithm>
#include <numbers>

#include "lib/target/support.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

// Beyond this, adding 1 to a square changes nothing.
constexpr double kHuge = 0x1p60;

Expr Abs(Expr x) { return Op("Abs", {x}); }
Expr Sin(Expr x) { return Op("Sin", {x}); }
Expr Sqrt(Expr x) { return Op("Sqrt", {x}); }
Expr IsZero(Expr x) { return Eq(x, x.Like(0)); }
Expr WithSignOf(Expr x, Expr magnitude) { return Op("Sign", {x}) * magnitude; }

// Unlike a shift by a quarter turn, doubling is exact.
Expr Cos(Expr x) {
  const Expr half = Sin(x / 2);
  const Expr rough = 1 - 2 * half * half;
  return Where(Abs(rough) < 0.5, Sin(2 * x) / (2 * Sin(x)), rough);
}

Expr Tan(Expr x) { return Sin(x) / Cos(x); }

// The float32 result is off by an angle so small that it equals its tangent.
Expr Atan(Expr x) {
  const Expr bounded = Op("Clip", {x, x.Like(-kHuge), x.Like(kHuge)});
  const Expr guess = Cast(Op("Atan", {Cast(bounded, DType::kFloat32)}), DType::kFloat64);
  const Expr tangent = Tan(guess);
  return guess + (bounded - tangent) / (1 + bounded * tangent);
}

Expr Asin(Expr x) { return Atan(x / Sqrt((1 - x) * (1 + x))); }
Expr Acos(Expr x) { return 2 * Atan(Sqrt((1 - x) / (1 + x))); }

Expr Cosh(Expr x) {
  const Expr root = Op("Exp", {Abs(x) / 2});
  return root / 2 * root + 0.5 / root / root;
}

Expr Sinh(Expr x) { return Op("Tanh", {x}) * Cosh(x); }

Expr Asinh(Expr x) {
  const Expr size = Abs(x);
  const Expr moderate = ir::Log1pOf(size + x * x / (1 + Sqrt(1 + x * x)));
  return WithSignOf(x, Where(size > kHuge, Log(size) + std::numbers::ln2, moderate));
}

Expr Acosh(Expr x) {
  return Where(x > kHuge, Log(x) + std::numbers::ln2, ir::Log1pOf(x - 1 + Sqrt(x - 1) * Sqrt(x + 1)));
}
Expr Atanh(Expr x) { return WithSignOf(x, ir::Log1pOf(2 * Abs(x) / (1 - Abs(x))) / 2); }
Expr NonZero(Expr x) { return Op("NonZero", {Op("Not", {IsZero(x)})}); }

// ONNX Runtime drops an operation whose constant would do nothing once rounded to float32.
bool HasAlmostNeutralOperand(const Site& site, double neutral) {
  return site.TargetHas(Fault::kWrongFusions) && std::ranges::any_of(site.node.inputs, [&](const ir::Value* input) {
           if (!input->constant || input->constant->numel() != 1) return false;
           const double number = input->constant->DoubleAt(0);
           return number != neutral && static_cast<float>(number) == neutral;
         });
}

Replacement Shift(const Site& site) {
  if (!HasAlmostNeutralOperand(site, 0)) return std::nullopt;
  return With(Op("Sum", {site.input(0), site.node.op == "Add" ? site.input(1) : Op("Neg", {site.input(1)})}));
}

Replacement Scale(const Site& site) {
  if (!HasAlmostNeutralOperand(site, 1)) return std::nullopt;
  return With(Op(site.node.op, {Op("Neg", {site.input(0)}), Op("Neg", {site.input(1)})}));
}

Replacement Clip(const Site& site) {
  return site.support()->runs.contains(DType::kFloat64) ? std::nullopt : ClipAsMaxAndMin(site);
}

}  // namespace

Replacement DecomposeForFloat64(const Site& site) {
  static const RulesByOperator kRules = {
      {"Cos", Unary<Cos>},
      {"Tan", Unary<Tan>},
      {"Asin", Unary<Asin>},
      {"Acos", Unary<Acos>},
      {"Atan", Unary<Atan>},
      {"Sinh", Unary<Sinh>},
      {"Cosh", Unary<Cosh>},
      {"Asinh", Unary<Asinh>},
      {"Acosh", Unary<Acosh>},
      {"Atanh", Unary<Atanh>},
      {"Softsign", Unary<Softsign>},
      {"Softplus", Unary<StableSoftplus>},
      {"NonZero", Unary<NonZero>},
      {"Clip", Clip},
      {"Relu", Unary<ReluAsMax>},
      {"Sigmoid", Unary<SigmoidByDefinition>},  // x * Sigmoid(x) would be fused into a float32 kernel
      {"Add", Shift},
      {"Sub", Shift},
      {"Mul", Scale},
      {"Div", Scale},
  };
  if (!site.has(0) || site.input(0).dtype() != DType::kFloat64) return std::nullopt;
  const std::optional<target::Support> support = site.support();
  const bool has_kernel = support && support->runs.contains(DType::kFloat64);
  return has_kernel && !site.TargetHas(Fault::kWrongFusions) ? std::nullopt : ApplyByOperator(kRules, site);
}

}  // namespace tsonnx::passes
