#pragma once

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/expr.h"
#include "lib/target/target.h"
#include "passes/common/rewrite.h"

// For the rules that rewrite a node for its target. What they emit is in the modern form, and is legalised in its turn.

namespace tsonnx::passes {

using namespace ir::expr;
using ir::AxisRange;
using ir::Dim;
using ir::Dims;
using ir::DType;
using ir::Ints;
using target::Fault;

// The node that a rule is asked about.
struct Site {
  ir::Node& node;
  ir::Builder& builder;
  int opset;
  const target::Target& target;

  bool TargetHas(Fault fault) const { return target.Has(fault); }
  bool Lacks(std::string_view op) const { return opset < target::FirstOpset(op) || target.Lacks(op); }
  std::optional<target::Support> support() const { return target.SupportAt(node.op, opset); }

  bool has(size_t index) const { return node.input(index) != nullptr; }
  Expr input(size_t index) const { return {&builder, node.input(index)}; }
  std::vector<Expr> inputs() const;

  // What an older opset must know when exporting, and opset `since` need not.
  const Dims& RankedShape(size_t index, int since) const;
  Ints ConstantInts(size_t index, int since) const;
};

[[noreturn]] void RefuseOpset(int target, int needed, std::string_view what);

inline Replacement With(Expr result) { return ir::ValueList{result.value}; }

template <Expr (*kFunction)(Expr)>
Replacement Unary(const Site& site) {
  return With(kFunction(site.input(0)));
}

using RulesByOperator = absl::flat_hash_map<std::string_view, Replacement (*)(const Site&)>;

inline Replacement ApplyByOperator(const RulesByOperator& rules, const Site& site) {
  const auto found = rules.find(site.node.op);
  return found == rules.end() ? std::nullopt : found->second(site);
}

}  // namespace tsonnx::passes
