// Single operators that a target gets wrong, in terms of others that cost about the same.

#include "passes/common/patterns.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

bool IsOfFloats(const Site& site) { return ir::IsFloating(site.input(0).dtype()); }

// Greater(a, b)  =>  Less(b, a), since the first is true of a NaN
Replacement Greater(const Site& site) {
  if (!site.TargetHas(Fault::kOrderingDropsNonFinite) || !IsOfFloats(site)) return std::nullopt;
  return With(Op(site.node.op == "Greater" ? "Less" : "LessOrEqual", {site.input(1), site.input(0)}));
}

// bool(x)  =>  Not(x == 0), since the first is false of a NaN
Replacement CastToBool(const Site& site) {
  if (!site.TargetHas(Fault::kOrderingDropsNonFinite) || !IsOfFloats(site) ||
      site.node.output()->type.dtype != DType::kBool)
    return std::nullopt;
  return With(Op("Not", {Eq(site.input(0), site.input(0).Like(0))}));
}

// Mod(a, b)  =>  a - a / b * b, with the sign of b
Replacement Remainder(const Site& site) {
  if (!site.TargetHas(Fault::kInexactRemainder) || IsOfFloats(site)) return std::nullopt;
  const Expr divisor = site.input(1);
  const Expr rest = site.input(0) - site.input(0) / divisor * divisor;
  if (site.node.Int("fmod", 0) != 0 || ir::IsUnsigned(divisor.dtype())) return With(rest);
  return With(Where(((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0)), rest + divisor, rest));
}

// Range(start, limit, step)  =>  Range(start, Max(start, limit), step), for a positive step
Replacement Range(const Site& site) {
  const ir::Node* bound = site.node.input(1)->producer;
  const std::optional<double> step = ConstantScalar(site.node.input(2));
  const bool is_bounded =
      bound != nullptr && IsOneOf(*bound, {"Max", "Min", "Where"}) && bound->inputs.back() == site.node.input(0);
  if (!site.TargetHas(Fault::kRangeRunsBackwards) || is_bounded) return std::nullopt;
  const Expr start = site.input(0);
  const Expr limit = site.input(1);
  if (step > 0 && start.value->contents && limit.value->contents &&
      Provably(LessOrEqual(start.value->contents->front(), limit.value->contents->front()))) {
    return std::nullopt;
  }
  const Expr rises = site.input(2) > 0;
  const Expr runs = (rises & (start < limit)) | (Op("Not", {rises}) & (limit < start));
  site.node.inputs[1] = (step ? Op(*step > 0 ? "Max" : "Min", {limit, start}) : Where(runs, limit, start)).value;
  return std::nullopt;
}

// GatherElements(x, indices)  =>  GatherElements(x, cut to the indices on the other axes, indices)
Replacement GatherElements(const Site& site) {
  Expr x = site.input(0);
  const Expr indices = site.input(1);
  if (!site.TargetHas(Fault::kNoPartialGather) || !x.shape() || !indices.shape()) return std::nullopt;
  const int64_t rank = std::ssize(*x.shape());
  Dims shape = *x.shape();
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axis == ir::NormalizeAxis(site.node.Int("axis", 0), rank) || shape[axis] == indices.shape()->at(axis)) continue;
    x = Slice(x, axis, x.IntList({0}), Size(indices, axis));
    shape[axis] = indices.shape()->at(axis);
    x.value->type.shape = shape;
  }
  site.node.inputs[0] = x.value;
  return std::nullopt;
}

// DFT(x, axis)  =>  DFT(x, as [batch, length, parts]), where every reading of the axis means the same
Replacement Dft(const Site& site) {
  const Expr x = site.input(0);
  if (!site.TargetHas(Fault::kIgnoresDftAxis) || !site.has(2) || !x.shape()) return std::nullopt;
  const int64_t last = std::ssize(*x.shape()) - 1;
  const int64_t axis = ir::NormalizeAxis(site.ConstantInts(2, site.opset).front(), last + 1);
  if (last == 2 && axis == 1) return std::nullopt;
  Ints order = AxisRange(0, last + 1);
  std::swap(order[axis], order[last - 1]);
  const Expr moved = Op("Transpose", {x}, {{"perm", order}});
  const Expr batch = Op("Shape", {moved}, {{"end", last - 1}});
  const Expr rows = Reshape(moved, Concat({Op("ReduceProd", {batch}), Size(moved, last - 1), Size(moved, last)}, 0));
  const Expr result = Op("DFT", {rows, site.input(1), {x.builder, site.builder.Int(1)}}, site.node.attributes);
  return With(
      Op("Transpose", {Reshape(result, Concat({batch, Size(result, 1), Size(result, 2)}, 0))}, {{"perm", order}}));
}

// Softplus(x)  =>  Relu(x) + log(1 + exp(-|x|)), which cannot overflow
Replacement Softplus(const Site& site) {
  if (!site.TargetHas(Fault::kSoftplusOverflows)) return std::nullopt;
  return With(StableSoftplus(site.input(0)));
}

}  // namespace

Replacement MendKernel(const Site& site) {
  static const RulesByOperator kRules = {
      {"Greater", Greater}, {"GreaterOrEqual", Greater},        {"Cast", CastToBool}, {"Mod", Remainder},
      {"Range", Range},     {"GatherElements", GatherElements}, {"DFT", Dft},         {"Softplus", Softplus},
  };
  return ApplyByOperator(kRules, site);
}

}  // namespace tsonnx::passes
