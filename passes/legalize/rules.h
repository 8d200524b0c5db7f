#pragma once

#include "passes/common/options.h"
#include "passes/common/site.h"

namespace tsonnx::passes {

// This runs once, before the rules.
void SeparateRandomStreams(ir::Model& model, const Options& options);

// These turn the modern form into a subset of itself. Each leaves alone the nodes that are not its business.
Replacement DecomposeLateOperator(const Site& site);   // one that the target opset does not have yet
Replacement DecomposeBasicOperator(const Site& site);  // one that every opset has, but the target lacks
Replacement EmulateLateFeature(const Site& site);      // the same for a mode, an input or an attribute
Replacement DecomposeForIntegers(const Site& site);
Replacement DecomposeForFloat64(const Site& site);
Replacement RandomFromDropout(const Site& site);
Replacement WidenDType(const Site& site);

// These refuse what the target opset cannot hold, and spell the rest as it does, in place.
void RequireAvailable(const ir::Type& type, int opset);
void RequireAvailable(const Site& site);
void Respell(const Site& site);
void DropLateAttributes(const Site& site);

// Parts of the rules.
const RulesByOperator& LateOperatorRules();
const RulesByOperator& BasicOperatorRules();
Replacement EinsumAsMatMuls(const Site& site);
Replacement ClipAsMaxAndMin(const Site& site);
Replacement ExtremeAsWhere(const Site& site);  // Max and Min
Replacement BitwiseAsArithmetic(const Site& site);
Replacement ScatterBySorting(const Site& site);
Replacement GridSampleAsGathers(const Site& site);
Replacement GemmAsMatMul(const Site& site);
Replacement RoiAlignAsLoop(const Site& site);
inline Expr Softsign(Expr x) { return x / (1 + Op("Abs", {x})); }

// For integers and float64: ONNX Runtime fails to load such a Relu before a Clip, which it tries to fuse.
inline Expr ReluAsMax(Expr x) { return Op("Max", {x, x.Like(0)}); }

}  // namespace tsonnx::passes
