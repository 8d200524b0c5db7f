// x / Sqrt(mean(x^4) + epsilon)  =>  x / Concat(Sqrt(mean(x^4) + epsilon))
//
// ONNX Runtime takes much for a layer norm or an RMS norm that only has the operators of one. Whatever is not exactly
// such a norm, with a scale and a bias of the normalised shape, is kept apart.

#include <algorithm>
#include <optional>

#include "passes/common/patterns.h"
#include "passes/workarounds/barriers.h"
#include "passes/workarounds/look_behind.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {
namespace {

// numerator / sqrt(mean(base ^ exponent) + epsilon)
struct Quotient {
  const ir::Value* numerator;
  const ir::Node* power;
  const ir::Node* mean;
  const ir::Value* epsilon;
};

std::optional<Quotient> AsQuotient(const ir::Node* division) {
  const ir::Node* root = division != nullptr ? Behind(division->input(1), "Sqrt") : nullptr;
  const ir::Node* sum = root != nullptr ? Behind(root->input(0), "Add") : nullptr;
  if (sum == nullptr) return std::nullopt;
  for (const auto [variance, epsilon] : EitherOrder(*sum)) {
    const ir::Node* mean = Behind(variance, "ReduceMean");
    const ir::Node* power = mean != nullptr ? Behind(mean->input(0), "Pow") : nullptr;
    if (power != nullptr) return Quotient{division->input(0), power, mean, epsilon};
  }
  return std::nullopt;
}

bool KeepsAxes(const ir::Node& mean) { return mean.Int("keepdims", 1) != 0; }

// The subtraction, either way round, that the runtime would take for x - mean(x).
const ir::Node* Centering(const Quotient& quotient) {
  const ir::Node* difference = Behind(quotient.numerator, "Sub");
  const auto is_mean = [](const ir::Value* value) { return Behind(value, "ReduceMean") != nullptr; };
  return difference != nullptr && std::ranges::any_of(difference->inputs, is_mean) ? difference : nullptr;
}

bool IsTrueCentering(const ir::Node& difference) {
  const ir::Node* mean = ProducedBy(difference.input(1), "ReduceMean");
  if (mean == nullptr || mean->input(0) != difference.input(0) || !KeepsAxes(*mean)) return false;
  // A cast would go into the norm, which has a kernel for only this one.
  const ir::Node* cast = ProducedBy(difference.input(0), "Cast");
  return cast == nullptr ||
         (cast->input(0)->type.dtype == DType::kFloat16 && cast->output()->type.dtype == DType::kFloat32);
}

bool IsTrueNorm(const Quotient& quotient) {
  const bool is_number = ConstantScalar(quotient.epsilon).has_value() && !IsWeight(quotient.epsilon);
  if (!is_number || ConstantScalar(quotient.power->input(1)) != 2 || !KeepsAxes(*quotient.mean)) return false;
  const ir::Node* centering = Centering(quotient);
  return quotient.power->input(0) == quotient.numerator && (centering == nullptr || IsTrueCentering(*centering));
}

// The runtime takes any operand of the right rank for the norm's parameter, even the norm's own result. Its kernel
// may then fail on fewer than two features.
bool WouldMistakeParameter(const Quotient& quotient, const ir::Value& normalized, const ir::Value& operand) {
  const std::optional<Ints> axes = ConstantInts(quotient.mean->input(1));
  if (!axes || !normalized.type.shape || !operand.type.shape) return true;
  const Dims& shape = *normalized.type.shape;
  if (shape.size() <= axes->size()) return true;
  const bool would_be_taken = HasRank(&operand, axes->size()) || HasRank(&operand, 1);
  const Dims features(shape.end() - std::ssize(*axes), shape.end());
  return would_be_taken && (operand.type.shape != features || Possibly(Less(ir::Product(features), 2)));
}

// A cast of the result would go into the norm too.
bool WouldLackKernel(const Quotient& quotient, const ir::Value& normalized) {
  const DType computed = quotient.numerator->type.dtype;
  return normalized.type.dtype != computed && (computed != DType::kFloat32 || normalized.type.dtype != DType::kFloat16);
}

std::optional<Quotient> ScaledLayerNorm(const ir::Node* product) {
  if (product == nullptr) return std::nullopt;
  for (const ir::Value* factor : product->inputs) {
    const std::optional<Quotient> quotient = AsQuotient(Behind(factor, "Div"));
    if (quotient && Centering(*quotient) != nullptr) return quotient;
  }
  return std::nullopt;
}

}  // namespace

const ir::Node* MeanOfWrittenOutNorm(const ir::Node& division) {
  const std::optional<Quotient> quotient = AsQuotient(division.op == "Div" ? &division : nullptr);
  const ir::Node* centering = quotient && IsTrueNorm(*quotient) ? Centering(*quotient) : nullptr;
  return centering != nullptr ? centering->input(1)->producer : nullptr;
}

Replacement PreventFalseNorm(const Site& site) {
  if (!site.TargetHas(Fault::kWrongFusions)) return std::nullopt;
  const ir::Node& node = site.node;
  if (node.op == "Div") {
    const std::optional<Quotient> quotient = AsQuotient(&node);
    if (quotient && !IsTrueNorm(*quotient)) CopyInput(site, 1);
  } else if (node.op == "Mul" || node.op == "Add") {
    for (const size_t side : {0, 1}) {
      const ir::Value* x = node.input(side);
      const auto quotient = node.op == "Mul" ? AsQuotient(Behind(x, "Div")) : ScaledLayerNorm(Behind(x, "Mul"));
      if (quotient && (WouldMistakeParameter(*quotient, *x, *node.input(1 - side)) || WouldLackKernel(*quotient, *x))) {
        CopyInput(site, side);
      }
    }
  }
  return std::nullopt;
}

}  // namespace tsonnx::passes
