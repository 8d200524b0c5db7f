// Sigmoid(x), without Sigmoid  =>  1 / (1 + Exp(-x))
//
// Operators that every opset has, in terms of plainer ones. No rule leads back to an operator that led to it.

#include <numbers>
#include <ranges>

#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

Expr Exp(Expr x) { return Op("Exp", {x}); }
float Alpha(const Site& site, float fallback) { return site.node.Get("alpha", fallback); }

Expr Abs(Expr x) { return Where(x > 0, x, 0 - x); }
Expr Neg(Expr x) { return x * -1; }
Expr Reciprocal(Expr x) { return 1 / x; }
Expr Relu(Expr x) { return Where(x < 0, x.Like(0), x); }
Expr Sign(Expr x) { return Where(x < 0, x.Like(-1), Where(x > 0, x.Like(1), x)); }
Expr Sqrt(Expr x) { return Op("Pow", {Where(x < 0, x.Like(-1), x), x.Like(0.5)}); }  // Pow takes -inf
Expr Ceil(Expr x) { return Neg(Op("Floor", {Neg(x)})); }
Expr IsNaN(Expr x) { return Op("Not", {Eq(x, x)}); }

// Near 0, where the quotient cancels, Taylor's series takes over.
Expr Tanh(Expr x) {
  return Where(Op("Abs", {x}) < 0.05, x * (1 - x * x * (1.0 / 3 - x * x * (2.0 / 15))), 1 - 2 / (Exp(2 * x) + 1));
}

// Abramowitz and Stegun, 7.1.26: within 1.5e-7.
Replacement Erf(const Site& site) {
  const Expr x = Widened(site.input(0));
  const Expr t = 1 / (1 + 0.3275911 * Op("Abs", {x}));
  const Expr series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  const Expr magnitude = 1 - series * Exp(x * x * -1);
  const Expr near_zero = x * std::numbers::inv_sqrtpi * (2 - x * x * (2.0 / 3));
  return With(Cast(Where(x * x < 1e-3, near_zero, Where(x < 0, magnitude * -1, magnitude)), site.input(0).dtype()));
}

Replacement IsInf(const Site& site) {
  if (!site.node.attributes.empty()) return std::nullopt;
  return With(Op("Abs", {site.input(0)}) > ir::Highest(site.input(0).dtype()));
}

Replacement Leaky(const Site& site) {
  const Expr x = site.input(0);
  return With(Where(x < 0, x * (site.has(1) ? site.input(1) : x.Like(Alpha(site, 0.01F))), x));
}

Replacement Exponential(const Site& site) {
  const Expr x = site.input(0);
  if (site.node.op == "Elu") return With(Where(x > 0, x, (Exp(x) - 1) * Alpha(site, 1)));
  return With(Where(x > 0, x, (Exp(x) - 1) * Alpha(site, 1.6732632F)) * site.node.Get("gamma", 1.050701F));
}

Replacement HardSigmoid(const Site& site) {
  const Expr x = site.input(0);
  return With(Op("Clip", {x * Alpha(site, 0.2F) + site.node.Get("beta", 0.5F), x.Like(0), x.Like(1)}));
}

Replacement Xor(const Site& site) {
  return With((site.input(0) | site.input(1)) & Op("Not", {site.input(0) & site.input(1)}));
}

Replacement Softmax(const Site& site) {
  const Expr x = Widened(site.input(0));
  const int64_t axis = site.node.Int("axis", -1);
  const Expr axes = x.IntList({x.shape() ? ir::NormalizeAxis(axis, std::ssize(*x.shape())) : axis});
  const Expr shifted = x - Op("ReduceMax", {x, axes});
  const Expr powers = Exp(shifted);
  const Expr total = Op("ReduceSum", {powers, axes});
  return With(Cast(site.node.op == "Softmax" ? powers / total : shifted - Log(total), site.input(0).dtype()));
}

Replacement Reduction(const Site& site) {
  const Expr x = Widened(site.input(0));
  const auto sum = [&](Expr terms) { return Op("ReduceSum", {terms, site.input(1)}, site.node.attributes); };
  const std::string& op = site.node.op;
  const Expr result = op == "ReduceL1"   ? sum(Op("Abs", {x}))
                      : op == "ReduceL2" ? Op("Sqrt", {sum(x * x)})
                                         : sum(x) / sum(Op("Expand", {x.Like(1), Op("Shape", {x})}));
  return With(Cast(result, site.input(0).dtype()));
}

int64_t RankOf(const Site& site) { return std::ssize(site.RankedShape(0, site.opset)); }

Replacement GlobalPool(const Site& site) {
  const Expr x = site.input(0);
  return With(
      Op(site.node.op == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", {x, x.IntList(AxisRange(2, RankOf(site)))}));
}

Replacement ChannelNorm(const Site& site) {
  if (site.node.outputs.size() > 1) return std::nullopt;
  const Expr x = Widened(site.input(0));
  const auto per_channel = [&](size_t input) {
    const Expr values = Widened(site.input(input));
    return RankOf(site) == 2 ? values : Op("Unsqueeze", {values, x.IntList(AxisRange(1, RankOf(site) - 1))});
  };
  const auto mean = [&](Expr values) { return Op("ReduceMean", {values, x.IntList(AxisRange(2, RankOf(site)))}); };
  const Expr centred = x - (site.has(3) ? per_channel(3) : mean(x));
  const Expr variance = site.has(4) ? per_channel(4) : mean(centred * centred);
  const Expr factor = per_channel(1) / Op("Sqrt", {variance + site.node.Get("epsilon", 1e-5F)});
  return With(Cast(centred * factor + per_channel(2), site.input(0).dtype()));
}

Replacement FlattenAsReshape(const Site& site) {
  const Expr x = site.input(0);
  const int64_t axis = site.node.Int("axis", 1);
  const auto count = [&](const char* bound) { return Op("ReduceProd", {Op("Shape", {x}, {{bound, axis}})}); };
  return With(Reshape(x, Concat({count("end"), count("start")}, 0)));
}

Replacement Fill(const Site& site) {
  const auto* value = site.node.Find<ir::TensorData>("value");
  ir::Value* fill =
      value != nullptr ? site.builder.Constant(value->Reshaped({})) : site.builder.Number(0, DType::kFloat32);
  return With(Op("Expand", {{&site.builder, fill}, site.input(0)}));
}

}  // namespace

Replacement GemmAsMatMul(const Site& site) {
  const auto matrix = [&](size_t index, std::string_view flag) {
    return site.node.Int(flag, 0) != 0 ? Op("Transpose", {site.input(index)}) : site.input(index);
  };
  const auto scaled = [&](Expr x, std::string_view factor) {
    const float scale = site.node.Get(factor, 1.0F);
    return scale == 1 ? x : x * scale;
  };
  const Expr product = scaled(Op("MatMul", {matrix(0, "transA"), matrix(1, "transB")}), "alpha");
  return With(site.has(2) ? product + scaled(site.input(2), "beta") : product);
}

// A NaN is not even equal to itself, and wins.
Replacement ExtremeAsWhere(const Site& site) {
  Expr best = site.input(0);
  for (const Expr next : site.inputs() | std::views::drop(1)) {
    const Expr wins = site.node.op == "Max" ? best < next : next < best;
    best = Where(ir::IsFloating(next.dtype()) ? wins | IsNaN(next) : wins, next, best);
  }
  return With(best);
}

const RulesByOperator& BasicOperatorRules() {
  static const RulesByOperator kRules = {
      {"Abs", Unary<Abs>},
      {"BatchNormalization", ChannelNorm},
      {"Ceil", Unary<Ceil>},
      {"Clip", ClipAsMaxAndMin},
      {"ConstantOfShape", Fill},
      {"Elu", Exponential},
      {"Erf", Erf},
      {"Flatten", FlattenAsReshape},
      {"Gemm", GemmAsMatMul},
      {"GlobalAveragePool", GlobalPool},
      {"GlobalMaxPool", GlobalPool},
      {"HardSigmoid", HardSigmoid},
      {"InstanceNormalization", ChannelNorm},
      {"IsInf", IsInf},
      {"IsNaN", Unary<IsNaN>},
      {"LeakyRelu", Leaky},
      {"LogSoftmax", Softmax},
      {"Max", ExtremeAsWhere},
      {"Min", ExtremeAsWhere},
      {"Neg", Unary<Neg>},
      {"PRelu", Leaky},
      {"Reciprocal", Unary<Reciprocal>},
      {"ReduceL1", Reduction},
      {"ReduceL2", Reduction},
      {"ReduceMean", Reduction},
      {"Relu", Unary<Relu>},
      {"Selu", Exponential},
      {"Sigmoid", Unary<SigmoidByDefinition>},
      {"Sign", Unary<Sign>},
      {"Softmax", Softmax},
      {"Softplus", Unary<StableSoftplus>},
      {"Softsign", Unary<Softsign>},
      {"Sqrt", Unary<Sqrt>},
      {"Tanh", Unary<Tanh>},
      {"Xor", Xor},
  };
  return kRules;
}

Replacement DecomposeBasicOperator(const Site& site) {
  return site.target.Lacks(site.node.op) ? ApplyByOperator(BasicOperatorRules(), site) : std::nullopt;
}

}  // namespace tsonnx::passes
