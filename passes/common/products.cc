#include "passes/common/products.h"

#include <algorithm>
#include <cmath>

#include "passes/common/patterns.h"

namespace tsonnx::passes {
namespace {

// No pattern nests deeper, and so a long chain of products costs no more than a short one.
constexpr int kMaxDepth = 4;

std::optional<double> Literal(const ir::Value* value) { return IsWeight(value) ? std::nullopt : ConstantScalar(value); }

void Collect(ir::Value* value, const UseCounts& uses, int depth, Factored& product) {
  if (const std::optional<double> number = Literal(value)) {
    product.coefficient *= *number;
    return;
  }
  const ir::Node* node = depth == 0 || (depth < kMaxDepth && !uses.IsShared(value)) ? value->producer : nullptr;
  const double second = node == nullptr ? 0 : Literal(node->input(1)).value_or(0);
  if (node != nullptr && node->op == "Mul") {
    for (ir::Value* input : node->inputs) Collect(input, uses, depth + 1, product);
  } else if (second != 0 && node->op == "Div") {
    product.coefficient /= second;
    Collect(node->input(0), uses, depth + 1, product);
  } else if ((second == 2 || second == 3) && node->op == "Pow") {
    product.factors.insert(product.factors.end(), static_cast<size_t>(second), node->input(0));
  } else {
    product.factors.push_back(value);
  }
}

}  // namespace

bool Factored::Is(double number, const ir::Value* x, size_t power) const {
  return IsAbout(coefficient, number) && factors.size() == power &&
         std::cmp_equal(std::ranges::count(factors, x), power);
}

Factored Factor(ir::Value* value, const UseCounts& uses) {
  Factored product;
  Collect(value, uses, 0, product);
  return product;
}

bool IsAbout(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

ir::Value* AddedTo(double number, const ir::Value* sum) {
  const ir::Node* add = ProducedBy(sum, "Add");
  if (add == nullptr) return nullptr;
  for (const auto [x, other] : EitherOrder(*add)) {
    if (Literal(other) == number) return x;
  }
  return nullptr;
}

}  // namespace tsonnx::passes
