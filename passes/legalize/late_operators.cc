// HardSwish(x), at opset 13  =>  x * HardSigmoid(x)
//
// Operators in terms of older ones, for the opsets and targets that do not have them.

#include <numbers>

#include "lib/target/support.h"
#include "passes/common/patterns.h"
#include "passes/common/weights.h"
#include "passes/legalize/rules.h"

namespace tsonnx::passes {
namespace {

using enum DType;

Replacement Narrowed(const Site& site, Expr result) { return With(Cast(result, site.node.output()->type.dtype)); }

Replacement OrEqual(const Site& site) {
  const Expr a = site.input(0);
  const Expr b = site.input(1);
  const bool less = site.node.op == "LessOrEqual";
  if (!ir::IsFloating(a.dtype())) return With(Op("Not", {less ? a > b : a < b}));
  return With(Op("Or", {less ? a < b : a > b, Op("Equal", {a, b})}));
}

Expr HardSwish(Expr x) { return x * Op("HardSigmoid", {x}, {{"alpha", 1.0 / 6}, {"beta", 0.5}}); }
Expr Mish(Expr x) { return x * Op("Tanh", {Op("Softplus", {x})}); }

Replacement Celu(const Site& site) {
  const double alpha = site.node.Get("alpha", 1.0F);
  const Expr x = site.input(0);
  return With(Where(x > 0, x, (Op("Exp", {x / alpha}) - 1) * alpha));
}

// In the shapes that ONNX Runtime fuses again.
Replacement Gelu(const Site& site) {
  using namespace std::numbers;
  const Expr x = Widened(site.input(0));
  if (site.node.Get<std::string>("approximate", "none") == "none") {
    return Narrowed(site, x * (Op("Erf", {x / sqrt2}) + 1) * 0.5);
  }
  const Expr inner = (x + Op("Pow", {x, x.Like(3)}) * 0.044715) * (sqrt2 * inv_sqrtpi);
  return Narrowed(site, x * 0.5 * (Op("Tanh", {inner}) + 1));
}

// The axes from the attribute `axis` on.
Expr TrailingAxes(const Site& site) {
  const int64_t axis = site.node.Int("axis", -1);
  const int64_t end = axis < 0 ? 0 : std::ssize(site.RankedShape(0, target::FirstOpset(site.node.op)));
  return site.input(0).IntList(AxisRange(axis, end));
}

Expr RootMeanSquare(const Site& site, Expr x) {
  const Expr mean_square = Op("ReduceMean", {Op("Pow", {x, x.Like(2)}), TrailingAxes(site)});
  return Op("Sqrt", {mean_square + site.node.Get("epsilon", 1e-5F)});
}

Replacement RMSNormalization(const Site& site) {
  const Expr x = Widened(site.input(0));
  const Expr scale = site.input(1);
  return With(Cast(x / RootMeanSquare(site, x), scale.dtype()) * scale);
}

Replacement LayerNormalization(const Site& site) {
  const Expr x = Widened(site.input(0));
  const Expr mean = Op("ReduceMean", {x, TrailingAxes(site)});
  const Expr centered = x - mean;
  const Expr deviation = RootMeanSquare(site, centered);
  Expr y = centered / deviation * Widened(site.input(1));
  if (site.has(2)) y = y + Widened(site.input(2));

  const std::array results = {y, mean, Op("Reciprocal", {deviation})};
  ir::ValueList outputs;
  for (const ir::Value* old : site.node.outputs)
    outputs.push_back(Cast(results.at(outputs.size()), old->type.dtype).value);
  return outputs;
}

Replacement GroupNormalization(const Site& site) {
  const Expr x = Widened(site.input(0));
  const int64_t rank = std::ssize(site.RankedShape(0, target::FirstOpset(site.node.op)));
  const int64_t groups = site.node.Int("num_groups", 1);
  const Expr shape = Op("Shape", {x});
  const Expr sample_size = Op("ReduceProd", {Slice(shape, 0, x.IntList({1}), x.IntList({rank}))});
  const Expr grouped_shape = Concat({Size(x, 0), x.IntList({groups}), sample_size / static_cast<double>(groups)}, 0);
  const auto per_group = [&](double value) { return Op("Expand", {x.Like(value), x.IntList({groups})}); };
  const Expr normalized =
      Op("InstanceNormalization", {Op("Reshape", {x, grouped_shape}, {{"allowzero", 1}}), per_group(1), per_group(0)},
         {{"epsilon", site.node.Get("epsilon", 1e-5F)}});
  const auto per_channel = [&](size_t input) {
    const Expr values = Widened(site.input(input));
    return rank == 2 ? values : Op("Unsqueeze", {values, x.IntList(AxisRange(1, rank - 1))});
  };
  return Narrowed(site, Op("Reshape", {normalized, shape}, {{"allowzero", 1}}) * per_channel(1) + per_channel(2));
}

Replacement Trilu(const Site& site) {
  const Expr x = site.input(0);
  const auto positions = [&](int64_t axis) { return Iota(Op("Squeeze", {Size(x, axis), x.IntList({0})})); };
  Expr diagonal = Op("Unsqueeze", {positions(-2), x.IntList({1})});
  if (site.has(1)) diagonal = diagonal + site.input(1);
  const Expr outside = site.node.Int("upper", 1) != 0 ? positions(-1) < diagonal : positions(-1) > diagonal;
  return With(Where(outside, x.Like(0), x));
}

// ONNX Runtime's transformer optimizer would make an exact BiasGelu of it.
bool IsMisreadGelu(const Site& site) {
  const ir::Node& node = site.node;
  if (node.op != "Gelu" || !site.TargetHas(Fault::kToolsMakeGeluExact)) return false;
  const ir::Node* sum = node.input(0)->producer;
  if (sum != nullptr && sum->op == "Reshape") sum = sum->input(0)->producer;
  return node.Get<std::string>("approximate", "none") != "none" && sum != nullptr && IsOneOf(*sum, {"Add", "Gemm"}) &&
         std::ranges::any_of(sum->inputs, IsStored);
}

Replacement CastLike(const Site& site) { return With(Cast(site.input(0), site.input(1).dtype())); }

}  // namespace

const RulesByOperator& LateOperatorRules() {
  static const RulesByOperator kRules = {
      {"LessOrEqual", OrEqual},
      {"GreaterOrEqual", OrEqual},
      {"Celu", Celu},
      {"HardSwish", Unary<HardSwish>},
      {"Mish", Unary<Mish>},
      {"Gelu", Gelu},
      {"LayerNormalization", LayerNormalization},
      {"GroupNormalization", GroupNormalization},
      {"RMSNormalization", RMSNormalization},
      {"Einsum", EinsumAsMatMuls},
      {"Trilu", Trilu},
      {"CastLike", CastLike},
      {"BitwiseNot", BitwiseAsArithmetic},
      {"BitwiseAnd", BitwiseAsArithmetic},
      {"BitwiseOr", BitwiseAsArithmetic},
      {"BitwiseXor", BitwiseAsArithmetic},
  };
  return kRules;
}

Replacement DecomposeLateOperator(const Site& site) {
  return site.Lacks(site.node.op) || IsMisreadGelu(site) ? ApplyByOperator(LateOperatorRules(), site) : std::nullopt;
}

}  // namespace tsonnx::passes
