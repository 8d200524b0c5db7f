#include "lib/driver/fixed_axes.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"

namespace tsonnx::driver {
namespace {

using ir::Dim;
using ir::Dims;

// Expressions that must be zero, or the node cannot run. Those that involve an unknown rank are unknown.
Dims Constraints(const ir::Node& node) {
  const auto size = [&](size_t input, int64_t axis) {
    const std::optional<Dims>& shape = node.inputs[input]->type.shape;
    return shape ? shape->at(ir::NormalizeAxis(axis, std::ssize(*shape))) : Dim::Unknown();
  };
  const auto rank = [&](size_t input) { return node.inputs[input]->type.declared_rank(); };
  const std::string& op = node.op;
  if (op == "MatMul") return {size(0, -1) - size(1, rank(1) == 1 ? 0 : -2)};
  if (op == "Gemm") return {size(0, 1 - node.Int("transA", 0)) - size(1, node.Int("transB", 0))};
  if (op == "Conv") return {size(0, 1) - size(1, 1) * node.Int("group", 1)};
  if (op == "ConvTranspose" || op == "BatchNormalization" || op == "InstanceNormalization") {
    return {size(0, 1) - size(1, 0)};
  }
  if (op == "LSTM" || op == "GRU" || op == "RNN") return {size(0, 2) - size(1, 2)};
  if (op == "Reshape" && node.inputs[0]->type.shape && node.output()->type.shape) {
    return {ir::Product(*node.inputs[0]->type.shape) - ir::Product(*node.output()->type.shape)};
  }
  Dims constraints;
  if (op == "Concat" && node.output()->type.shape) {
    const Dims& joined = *node.output()->type.shape;
    for (int64_t axis = 0; axis < std::ssize(joined); ++axis) {
      if (axis == ir::NormalizeAxis(node.Int("axis", 0), std::ssize(joined))) continue;
      for (size_t i = 0; i < node.inputs.size(); ++i) constraints.push_back(size(i, axis) - joined[axis]);
    }
  }
  return constraints;
}

}  // namespace

std::vector<ir::Diagnostic> FixedAxes(const ir::Graph& graph) {
  std::vector<ir::Diagnostic> found;
  std::set<std::string> seen;
  for (const ir::Node* node : graph.nodes) {
    for (const Dim& zero : Constraints(*node)) {
      if (zero.is_unknown() || zero.terms().size() != 1) continue;
      const ir::Term& term = zero.terms().front();
      const std::string& axis = term.factors.front()->symbol.name;
      if (term.factors.size() != 1 || axis.empty() || zero.constant_term() % term.coefficient != 0) continue;
      const int64_t size = -zero.constant_term() / term.coefficient;
      if (!seen.insert(axis).second) continue;
      std::string reason = absl::StrCat("the axis '", axis, "' is dynamic, but the model fixes it at ", size);
      if (const int64_t example = term.factors.front()->symbol.example.value_or(size); example != size) {
        absl::StrAppend(&reason, ", and its example size is ", example);
      }
      found.push_back({.reason = std::move(reason),
                       .hint = "make the axis static, or compute that size from the input",
                       .origin = node->origin});
    }
  }
  return found;
}

}  // namespace tsonnx::driver
