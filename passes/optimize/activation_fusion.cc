// x / 2 * (1 + Erf(x / sqrt(2)))  =>  Gelu(x)
// x * Clip(x + 3, 0, 6) / 6  =>  HardSwish(x)

#include "passes/optimize/activation_fusion.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "passes/common/patterns.h"
#include "passes/common/products.h"
#include "passes/common/use_counts.h"

namespace tsonnx::passes {
namespace {

constexpr int kHardSwishOpset = 14;
constexpr int kGeluOpset = 20;

// Each activation is a number times x times a gate.
struct Gated {
  double coefficient;
  ir::Value* x;
  ir::Value* gate;
  const UseCounts& uses;

  // The argument of f, if this is x / 2 * (1 + f(...)).
  ir::Value* ArgumentOfHalfOnePlus(std::string_view f) const {
    const ir::Node* call = ProducedBy(AddedTo(1, gate), f);
    return call != nullptr && IsAbout(coefficient, 0.5) ? call->input(0) : nullptr;
  }

  bool IsExactGelu() const {
    ir::Value* argument = ArgumentOfHalfOnePlus("Erf");
    return argument != nullptr && Factor(argument, uses).Is(1 / std::numbers::sqrt2, x);
  }

  bool IsTanhGelu() const {
    constexpr double kCubic = 0.044715;
    ir::Value* argument = ArgumentOfHalfOnePlus("Tanh");
    if (argument == nullptr) return false;
    Factored inner = Factor(argument, uses);
    const size_t outside = std::erase(inner.factors, x);
    if (inner.factors.size() != 1 || !IsAbout(inner.coefficient, std::sqrt(2 / std::numbers::pi))) return false;
    if (outside == 1) {  // x * (1 + c * x^2)
      ir::Value* square = AddedTo(1, inner.factors.front());
      return square != nullptr && Factor(square, uses).Is(kCubic, x, 2);
    }
    const ir::Node* sum = ProducedBy(inner.factors.front(), "Add");  // x + c * x^3
    if (outside != 0 || sum == nullptr) return false;
    return std::ranges::any_of(EitherOrder(*sum), [&](const auto& terms) {
      return terms.first == x && Factor(terms.second, uses).Is(kCubic, x, 3);
    });
  }

  bool IsHardSwish() const {
    if (const ir::Node* clip = ProducedBy(gate, "Clip")) {
      return IsAbout(coefficient, 1.0 / 6) && AddedTo(3, clip->input(0)) == x && ConstantScalar(clip->input(1)) == 0 &&
             ConstantScalar(clip->input(2)) == 6;
    }
    const ir::Node* sigmoid = ProducedBy(gate, "HardSigmoid");
    return sigmoid != nullptr && coefficient == 1 && sigmoid->input(0) == x &&
           IsAbout(sigmoid->Get("alpha", 0.2F), 1.0 / 6) && sigmoid->Get("beta", 0.5F) == 0.5F;
  }
};

bool FuseGated(ir::Node& node, const Gated& gated, int opset) {
  if (!HaveSameShape(gated.x, node.output())) return false;
  if (opset >= kGeluOpset && gated.IsExactGelu()) {
    Become(node, "Gelu", {gated.x});
  } else if (opset >= kGeluOpset && gated.IsTanhGelu()) {
    Become(node, "Gelu", {gated.x}, {{"approximate", "tanh"}});
  } else if (opset >= kHardSwishOpset && gated.IsHardSwish()) {
    Become(node, "HardSwish", {gated.x});
  } else {
    return false;
  }
  return true;
}

}  // namespace

void FuseActivations(ir::Model& model, const Options& options) {
  const UseCounts uses(model);
  ir::ForEachNode(model.main, [&](ir::Node& node) {
    if ((node.op != "Mul" && node.op != "Div") || node.output()->type.dtype != ir::DType::kFloat32) return;
    const auto [coefficient, factors] = Factor(node.output(), uses);
    if (factors.size() != 2 || FuseGated(node, {coefficient, factors[0], factors[1], uses}, options.opset)) return;
    FuseGated(node, {coefficient, factors[1], factors[0], uses}, options.opset);
  });
}

}  // namespace tsonnx::passes
