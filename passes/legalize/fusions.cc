// Patterns that ONNX Runtime's optimiser would fuse into something that differs. A node that only copies, a Concat or
// a Sum of one tensor, keeps their parts apart.

#include <algorithm>
#include <string>

#include "passes/legalize/rules.h"
#include "passes/patterns.h"

namespace tsonnx::passes::legalize {
namespace {

// The runtime looks through these, or removes them first.
const ir::Node* Behind(const ir::Value* value, std::string_view op) {
  while (ProducedBy(value, "Cast") != nullptr || ProducedBy(value, "Identity") != nullptr) {
    value = value->producer->input(0);
  }
  return ProducedBy(value, op);
}

void CopyInput(const Site& site, size_t index) {
  const Expr x = site.input(index);
  site.node.inputs[index] = (HasRank(x.value, 0) ? Op("Sum", {x}) : Op("Concat", {x}, {{"axis", 0}})).value;
}

const ir::Node* ZeroPaddingBefore(const ir::Node& node) {
  const ir::Node* pad = Behind(node.input(0), "Pad");
  if (pad == nullptr || pad->Get<std::string>("mode", "constant") != "constant") return nullptr;
  return ConstantScalar(pad->input(2)).value_or(0) == 0 ? pad : nullptr;
}

// The zeros would become the pooling's own padding, which never wins.
Replacement MaxPool(const Site& site) {
  if (ZeroPaddingBefore(site.node) != nullptr) CopyInput(site, 0);
  return std::nullopt;
}

// The runtime rejects its own result once the padding is as wide as the kernel.
Replacement AveragePool(const Site& site) {
  const ir::Node* pad = ZeroPaddingBefore(site.node);
  const std::optional<Ints> amounts = pad != nullptr ? ConstantInts(pad->input(1)) : std::nullopt;
  if (!amounts || amounts->empty()) return std::nullopt;
  const int64_t widest = std::ranges::max(*amounts) + std::ranges::max(site.node.Get("pads", Ints{0}));
  if (widest >= std::ranges::min(site.node.Get("kernel_shape", Ints{1}))) CopyInput(site, 0);
  return std::nullopt;
}

// sqrt(mean(x ^ p) + epsilon) is taken for a norm's deviation whatever p, epsilon and keepdims are.
bool ResemblesDeviation(const ir::Value* value) {
  const ir::Node* root = Behind(value, "Sqrt");
  const ir::Node* sum = root != nullptr ? Behind(root->input(0), "Add") : nullptr;
  if (sum == nullptr) return false;
  return std::ranges::any_of(EitherOrder(*sum), [](const auto& operands) {
    const auto [variance, epsilon] = operands;
    const ir::Node* mean = Behind(variance, "ReduceMean");
    const ir::Node* power = mean != nullptr ? Behind(mean->input(0), "Pow") : nullptr;
    if (power == nullptr) return false;
    const bool is_number = ConstantScalar(epsilon).has_value() && !IsWeight(epsilon);
    return !is_number || ConstantScalar(power->input(1)) != 2 || mean->Int("keepdims", 1) == 0;
  });
}

bool ScalesFloat64(const ir::Node* node) {
  return node != nullptr && node->output()->type.dtype == DType::kFloat64 &&
         (ConstantScalar(node->input(0)) || ConstantScalar(node->input(1)));
}

// A factor before or after a MatMul would become a float32 attribute.
Replacement Scale(const Site& site) {
  for (const size_t side : {0, 1}) {
    if (ScalesFloat64(&site.node) && Behind(site.node.input(side), "MatMul") != nullptr) CopyInput(site, side);
  }
  return std::nullopt;
}

// Before 1.26, a Transpose would be fused into a kernel that exists for float32 alone.
Replacement MatMul(const Site& site) {
  if (site.input(0).dtype() != DType::kFloat64) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const ir::Value* x = site.node.input(side);
    if (Behind(x, "Transpose") != nullptr || ScalesFloat64(Behind(x, "Mul")) || ScalesFloat64(Behind(x, "Div"))) {
      CopyInput(site, side);
    }
  }
  return std::nullopt;
}

Replacement Div(const Site& site) {
  const Expr divisor = site.input(1);
  // (1 / a) * b would become b / a, for integers too.
  if (ir::IsInteger(divisor.dtype()) && ConstantScalar(site.node.input(0)) == 1) {
    return With(Where(Op("Equal", {Op("Abs", {divisor}), site.input(0)}), divisor, divisor.Like(0)));
  }
  if (ResemblesDeviation(divisor.value)) CopyInput(site, 1);
  return Scale(site);
}

}  // namespace

Replacement PreventWrongFusion(const Site& site) {
  static const RulesByOperator kRules = {
      {"MaxPool", MaxPool}, {"AveragePool", AveragePool}, {"MatMul", MatMul}, {"Mul", Scale}, {"Div", Div},
  };
  return ApplyByOperator(kRules, site);
}

}  // namespace tsonnx::passes::legalize
