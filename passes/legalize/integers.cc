// Max(a, b), in int64  =>  Where(b > a, b, a)
//
// Integer operators that ONNX lacks, or that ONNX Runtime lacks or gets wrong.

#include <algorithm>

#include "lib/target/support.h"
#include "passes/common/patterns.h"
#include "passes/legalize/rules.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

using enum DType;

bool FitsInt32(const ir::Value* value) {
  if (value == nullptr) return true;
  const auto fits = [](int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; };
  if (value->constant) return std::ranges::all_of(value->constant->ToInts(), fits);
  const ir::Node* producer = value->producer;
  if (producer == nullptr || producer->op != "Cast") return false;
  const DType source = producer->inputs.front()->type.dtype;
  return !ir::IsFloating(source) && ir::Highest(source) <= INT32_MAX;
}

// ONNX Runtime's vectorised int64 comparison misorders values that differ in bit 31 but not above it. Less, Greater,
// ArgMax and ArgMin do not use it, and neither does a lone element.
bool MayMisorder(const Site& site) {
  if (!site.TargetHas(Fault::kInexactInt64)) return false;
  const bool reduces = site.node.op.starts_with("Reduce");
  const ir::Type& type = (reduces ? site.node.inputs : site.node.outputs).front()->type;
  if (type.dtype != kInt64 || (type.shape && ir::Product(*type.shape) == 1)) return false;
  return !std::ranges::all_of(site.node.inputs, FitsInt32);
}

bool NeedsComparisons(const Site& site) { return MayMisorder(site) || !site.support()->runs.contains(kInt64); }

Replacement Extreme(const Site& site) { return NeedsComparisons(site) ? ExtremeAsWhere(site) : std::nullopt; }

Replacement Clip(const Site& site) { return NeedsComparisons(site) ? ClipAsMaxAndMin(site) : std::nullopt; }

Replacement Sign(const Site& site) {
  if (!MayMisorder(site)) return std::nullopt;
  const Expr x = site.input(0);
  return With(Cast(x > 0, kInt64) - Cast(x < 0, kInt64));
}

Replacement ReduceExtreme(const Site& site) {
  Expr x = site.input(0);
  if (!MayMisorder(site) || !x.shape() || (site.has(1) && !site.input(1).value->constant)) return std::nullopt;
  const int64_t rank = std::ssize(*x.shape());
  Ints axes = site.has(1) ? site.input(1).value->constant->ToInts() : Ints{};
  if (axes.empty() && site.node.Int("noop_with_empty_axes", 0) != 0) return With(x);
  if (axes.empty()) axes = AxisRange(0, rank);

  const bool largest = site.node.op == "ReduceMax";
  const Expr neutral{x.builder, site.builder.Int(largest ? INT64_MIN : INT64_MAX)};
  for (const int64_t given : axes) {
    const int64_t axis = ir::NormalizeAxis(given, rank);
    if (Possibly(Equal(x.shape()->at(axis), 0))) x = Op("Pad", {x, x.IntList({0, 1}), neutral, x.IntList({axis})});
    x = Op("GatherElements", {x, Op(largest ? "ArgMax" : "ArgMin", {x}, {{"axis", axis}})}, {{"axis", axis}});
  }
  return With(site.node.Int("keepdims", 1) != 0 ? x : Op("Squeeze", {x, x.IntList(axes)}));
}

// ONNX gives int32 no zero point but 0, and a runtime may ignore any other.
Replacement DequantizeLinear(const Site& site) {
  const Expr x = site.input(0);
  if (x.dtype() != kInt32 || !site.has(2) || IsFilledWith(site.node.input(2), 0)) return std::nullopt;
  const auto per_channel = [&](Expr parameter) {
    if (parameter.value->type.declared_rank() == 0) return parameter;
    const int64_t rank = x.value->type.declared_rank();
    const Ints later = AxisRange(1, rank - ir::NormalizeAxis(site.node.Int("axis", 1), rank));
    return later.empty() ? parameter : Op("Unsqueeze", {parameter, x.IntList(later)});
  };
  const Expr scale = per_channel(site.input(1));
  return With((Cast(x, scale.dtype()) - Cast(per_channel(site.input(2)), scale.dtype())) * scale);
}

bool IsGuardAgainstMinusOne(const ir::Node& choice) {
  const ir::Node* test = ProducedBy(choice.input(0), "Equal");
  return test != nullptr && test->input(0) == choice.input(2) && ConstantScalar(test->input(1)) == -1 &&
         ConstantScalar(choice.input(1)) == 1;
}

// The lowest integer modulo -1 would kill the process. Modulo 1, every number leaves the same 0.
Replacement Mod(const Site& site) {
  const Expr divisor = site.input(1);
  const ir::Node* choice = ProducedBy(divisor.value, "Where");
  const auto never_minus_one = [](const Dim& size) { return Provably(NotEqual(size, -1)); };
  const ir::Value& value = *divisor.value;
  const bool is_safe = (choice != nullptr && IsGuardAgainstMinusOne(*choice)) ||
                       (value.constant && std::ranges::count(value.constant->ToInts(), -1) == 0) ||
                       (value.contents && std::ranges::all_of(*value.contents, never_minus_one));
  if (!is_safe && !site.TargetHas(Fault::kInexactRemainder) &&
      (divisor.dtype() == kInt32 || divisor.dtype() == kInt64)) {
    site.node.inputs[1] = Where(Eq(divisor, divisor.Like(-1)), divisor.Like(1), divisor).value;
  }
  return std::nullopt;
}

Replacement AlreadyWhole(const Site& site) { return With(site.input(0)); }

}  // namespace

Replacement ClipAsMaxAndMin(const Site& site) {
  Expr x = site.input(0);
  if (site.has(1)) x = Op("Max", {x, site.input(1)});
  return With(site.has(2) ? Op("Min", {x, site.input(2)}) : x);
}

Replacement DecomposeForIntegers(const Site& site) {
  static const RulesByOperator kRules = {
      {"Max", Extreme},
      {"Min", Extreme},
      {"Clip", Clip},
      {"Relu", Unary<ReluAsMax>},
      {"Sign", Sign},
      {"ReduceMax", ReduceExtreme},
      {"ReduceMin", ReduceExtreme},
      {"ReduceSum", ReduceIntegersExactly},
      {"ReduceProd", ReduceIntegersExactly},
      {"Einsum", EinsumAsMatMuls},  // it sums as ReduceSum does
      {"Gemm", GemmAsMatMul},
      {"Mod", Mod},
      {"DequantizeLinear", DequantizeLinear},
      {"Ceil", AlreadyWhole},
      {"Floor", AlreadyWhole},
      {"Round", AlreadyWhole},
  };
  if (!site.has(0) || !ir::IsInteger(site.input(0).dtype())) return std::nullopt;
  return ApplyByOperator(kRules, site);
}

}  // namespace tsonnx::passes
