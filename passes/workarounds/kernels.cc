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

// bool(x)  =>  Not(x == 0), since the first is false of a NaN, and is dropped before another cast
Replacement CastToBool(const Site& site) {
  if (!site.TargetHas(Fault::kOrderingDropsNonFinite) || site.input(0).dtype() == DType::kBool ||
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

// GatherElements(x, indices)  =>  Slice(GatherElements(x, indices, padded to x on the other axes))
// An optimiser would drop a Slice of x, so one that is there goes too.
Replacement GatherElements(const Site& site) {
  Expr x = site.input(0);
  const Expr indices = site.input(1);
  if (!site.TargetHas(Fault::kNoPartialGather) || !x.shape() || !indices.shape()) return std::nullopt;
  const int64_t rank = std::ssize(*x.shape());
  const int64_t own = ir::NormalizeAxis(site.node.Int("axis", 0), rank);
  const ir::Node* slice = ProducedBy(x.value, "Slice");
  if (slice != nullptr && IsFilledWith(slice->input(1), 0) &&
      (slice->input(4) == nullptr || IsFilledWith(slice->input(4), 1)) && slice->input(0)->type.shape &&
      slice->input(0)->type.shape->at(own) == x.shape()->at(own)) {
    x.value = slice->input(0);
  }
  Dims shape = *x.shape();
  shape[own] = indices.shape()->at(own);
  if (shape == indices.shape()) return std::nullopt;
  std::vector<Expr> amounts = {x.IntList(Ints(rank, 0))};
  for (int64_t axis = 0; axis < rank; ++axis)
    amounts.push_back(axis == own ? x.IntList({0}) : Size(x, axis) - Size(indices, axis));
  const Expr padded = Op("Pad", {indices, Concat(amounts, 0)});
  padded.value->type.shape = shape;
  const Expr all = Op("GatherElements", {x, padded}, site.node.attributes);
  return With(Op("Slice", {all, amounts.front(), Op("Shape", {indices})}));
}

// Div(ReduceSum(x) - 1, 2), of integers  =>  the same in floats, truncated. Fused with the sum, it would be rounded.
Replacement QuotientOfCount(const Site& site) {
  if (!site.TargetHas(Fault::kInexactRemainder) || IsOfFloats(site)) return std::nullopt;
  const ir::Node* source = site.node.input(0)->producer;
  while (source != nullptr && IsOneOf(*source, {"Add", "Cast", "Mul", "Reshape", "Squeeze", "Sub", "Unsqueeze"}))
    source = source->input(0)->producer;
  if (source == nullptr || source->op != "ReduceSum") return std::nullopt;
  const Expr quotient = Cast(site.input(0), DType::kFloat32) / Cast(site.input(1), DType::kFloat32);
  return With(Cast(Op("Sign", {quotient}) * Op("Floor", {Op("Abs", {quotient})}), site.input(0).dtype()));
}

// Expand(x, shape)  =>  x * ConstantOfShape<1>(shape), since the first is dropped unless a size of 1 is static
Replacement Expand(const Site& site) {
  const Expr x = site.input(0);
  const std::optional<Dims>& result = site.node.output()->type.shape;
  if (!site.TargetHas(Fault::kTrustsFirstSizes) || !x.shape() || !result) return std::nullopt;
  const auto is_plain = [](const Dim& size, const Dim& expanded) { return size.known() || size == expanded; };
  if (std::equal(x.shape()->rbegin(), x.shape()->rend(), result->rbegin(), is_plain)) return std::nullopt;
  const Expr ones =
      Op("ConstantOfShape", {site.input(1)}, {{"value", ir::TensorData::FromInts(x.dtype(), {1}, Ints{1})}});
  return With(x.dtype() == DType::kBool ? x & ones : x * ones);
}

// Where(has_terms, MatMul(a, b), 0)  =>  Gather([0, MatMul(a, b)], has_terms), which is fused with nothing
Replacement ChoiceOfProduct(const Site& site) {
  if (!site.TargetHas(Fault::kSkipsEmptyFusions) || !HasRank(site.node.input(0), 0) ||
      !HasRank(site.node.input(2), 0) || ProducedBy(site.node.input(1), "MatMul") == nullptr) {
    return std::nullopt;
  }
  const Expr product = Op("Unsqueeze", {site.input(1), site.input(1).IntList({0})});
  const Expr both = Concat({Op("Expand", {site.input(2), Op("Shape", {product})}), product}, 0);
  return With(Op("Gather", {both, Cast(site.input(0), DType::kInt64)}));
}

Replacement RefuseRunTimeFilters(const Site& site) {
  const std::optional<Dims>& filters = site.node.input(1)->type.shape;
  if (site.TargetHas(Fault::kNoRunTimeRanks) && (!filters || !ir::Known(*filters)))
    site.target.Refuse("has no filters whose shape is known only at run time", "declare their axes static");
  return std::nullopt;
}

// DFT(x, axis)  =>  DFT(x, as [batch, length, 2]), where every reading of the axis and of the last size means the same
Replacement Dft(const Site& site) {
  const Expr x = site.input(0);
  if (!site.TargetHas(Fault::kIgnoresDftAxis) || !site.has(2) || !x.shape()) return std::nullopt;
  const int64_t last = std::ssize(*x.shape()) - 1;
  const int64_t axis = ir::NormalizeAxis(site.ConstantInts(2, site.opset).front(), last + 1);
  if (last == 2 && axis == 1 && x.shape()->back() == 2) return std::nullopt;
  Ints order = AxisRange(0, last + 1);
  std::swap(order[axis], order[last - 1]);
  Expr moved = Op("Transpose", {x}, {{"perm", order}});
  if (x.shape()->back() != 2) moved = Concat({moved, Op("Expand", {x.Like(0), Op("Shape", {moved})})}, last);
  const Expr batch = Op("Shape", {moved}, {{"end", last - 1}});
  const Expr pair = x.IntList({2});
  const Expr rows = Reshape(moved, Concat({Op("ReduceProd", {batch}), Size(moved, last - 1), pair}, 0));
  Expr result =
      Op("DFT", {rows, site.input(1), {x.builder, site.builder.Int(1)}}, {{"inverse", site.node.Int("inverse", 0)}});
  if (site.node.Int("onesided", 0) != 0) result = Slice(result, 1, x.IntList({0}), Size(result, 1) / 2 + 1);
  return With(Op("Transpose", {Reshape(result, Concat({batch, Size(result, 1), pair}, 0))}, {{"perm", order}}));
}

// Softplus(x)  =>  Relu(x) + log(1 + exp(-|x|)), which cannot overflow
Replacement Softplus(const Site& site) {
  if (!site.TargetHas(Fault::kSoftplusOverflows)) return std::nullopt;
  return With(StableSoftplus(site.input(0)));
}

}  // namespace

Replacement MendKernel(const Site& site) {
  static const RulesByOperator kRules = {
      {"Greater", Greater},
      {"GreaterOrEqual", Greater},
      {"Cast", CastToBool},
      {"Mod", Remainder},
      {"Range", Range},
      {"GatherElements", GatherElements},
      {"DFT", Dft},
      {"Softplus", Softplus},
      {"Div", QuotientOfCount},
      {"Expand", Expand},
      {"Where", ChoiceOfProduct},
      {"Conv", RefuseRunTimeFilters},
      {"ConvTranspose", RefuseRunTimeFilters},
  };
  return ApplyByOperator(kRules, site);
}

}  // namespace tsonnx::passes
