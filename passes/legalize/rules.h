#pragma once

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "passes/legalize/emitter.h"

namespace tsonnx::passes::legalize {

// These run once, before the rules.
void KeepNaNThroughErf(ir::Model& model);  // the Erf of a Gelu that a rule decomposes needs no guard
void SeparateRandomStreams(ir::Model& model);

// These turn the modern form into a subset of itself. Each leaves alone the nodes that are not its business.
Replacement PreventFalseNorm(const Site& site);
Replacement PreventWrongFusion(const Site& site);
Replacement DecomposeNewOperator(const Site& site);  // one that the target opset does not have yet
Replacement EmulateNewFeature(const Site& site);     // the same for a mode, an input or an attribute
Replacement DecomposeForIntegers(const Site& site);
Replacement DecomposeForFloat64(const Site& site);
Replacement SplitInLoop(const Site& site);
Replacement RandomFromDropout(const Site& site);
Replacement WidenDType(const Site& site);

// These refuse what the target opset cannot hold, and spell the rest as it does, in place.
void RequireAvailable(const ir::Type& type, int opset);
void RequireAvailable(const Site& site);
void Respell(const Site& site);
void DropLateAttributes(const Site& site);

// Parts of the rules.
Replacement EinsumAsMatMuls(const Site& site);
Replacement ClipAsMaxAndMin(const Site& site);
Replacement BitwiseAsArithmetic(const Site& site);
Replacement ReduceIntegersExactly(const Site& site);
Replacement ScatterBySorting(const Site& site);
Replacement RoiAlignAsLoop(const Site& site);

// The mean(x) of a division that ONNX Runtime would fuse into a layer norm of x, or null.
const ir::Node* MeanOfWrittenOutNorm(const ir::Node& division);

// For integers and float64: ONNX Runtime fails to load such a Relu before a Clip, which it tries to fuse.
inline Expr ReluAsMax(Expr x) { return Op("Max", {x, x.Like(0)}); }

template <Expr (*kFunction)(Expr)>
Replacement Unary(const Site& site) {
  return With(kFunction(site.input(0)));
}

using RulesByOperator = absl::flat_hash_map<std::string_view, Replacement (*)(const Site&)>;

inline Replacement ApplyByOperator(const RulesByOperator& rules, const Site& site) {
  const auto found = rules.find(site.node.op);
  return found == rules.end() ? std::nullopt : found->second(site);
}

}  // namespace tsonnx::passes::legalize
