// x * 1, Neg(Neg(x)), x[:], float16(float32(half))  =>  their input

#include "passes/optimize/no_ops.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "passes/common/patterns.h"
#include "passes/common/rewrite.h"

namespace tsonnx::passes {
namespace {

using ir::DType;

// Whether every value of `from` is a value of `to`.
bool Widens(DType from, DType to) {
  if (from == DType::kBool) return true;
  if (ir::ByteSize(to) <= ir::ByteSize(from)) return false;
  if (ir::IsFloating(from)) return ir::IsFloating(to);
  return ir::IsFloating(to) || ir::IsUnsigned(from) || !ir::IsUnsigned(to);
}

// Each of the following gives the value that the node passes on, but for broadcasting and dtype, or null.

ir::Value* FirstInput(const ir::Node& node) { return node.input(0); }

ir::Value* ThroughCasts(const ir::Node& node) {
  const ir::Node* inner = ProducedBy(node.input(0), "Cast");
  const bool round_trip = inner != nullptr && inner->input(0)->type.dtype == node.output()->type.dtype &&
                          Widens(inner->input(0)->type.dtype, inner->output()->type.dtype);
  return round_trip ? inner->input(0) : node.input(0);
}

ir::Value* SoleInput(const ir::Node& node) { return node.inputs.size() == 1 ? node.input(0) : nullptr; }

ir::Value* Twice(const ir::Node& node) {
  const ir::Node* inner = ProducedBy(node.input(0), node.op);
  return inner == nullptr ? nullptr : inner->input(0);
}

ir::Value* Forwards(const ir::Node& node) {
  return node.input(4) == nullptr || IsFilledWith(node.input(4), 1) ? node.input(0) : nullptr;
}

ir::Value* NotPadded(const ir::Node& node) { return IsFilledWith(node.input(1), 0) ? node.input(0) : nullptr; }

// A weight that happens to be neutral stays: a norm's scale is part of the pattern that runtimes fuse.
bool IsNeutral(const ir::Value* value, double neutral) { return !IsWeight(value) && IsFilledWith(value, neutral); }

template <int kNeutral>
ir::Value* BesideNeutral(const ir::Node& node) {
  for (const auto [x, other] : EitherOrder(node)) {
    if (IsNeutral(other, kNeutral)) return x;
  }
  return nullptr;
}

ir::Value* BeforeOne(const ir::Node& node) { return IsNeutral(node.input(1), 1) ? node.input(0) : nullptr; }

// Adding 0.0 turns -0.0 into 0.0, which a later division would show.
ir::Value* PlusZero(const ir::Node& node) {
  return ir::IsFloating(node.output()->type.dtype) ? nullptr : BesideNeutral<0>(node);
}

ir::Value* MinusZero(const ir::Node& node) {
  const std::optional<double> number = ConstantScalar(node.input(1));
  return IsNeutral(node.input(1), 0) && number && !std::signbit(*number) ? node.input(0) : nullptr;
}

ir::Value* Chosen(const ir::Node& node) {
  if (IsNeutral(node.input(0), 1) || node.input(1) == node.input(2)) return node.input(1);
  return IsNeutral(node.input(0), 0) ? node.input(2) : nullptr;
}

// The sign of a zero that comes out of a sum of products is unspecified anyway.
ir::Value* WithoutZeroBias(const ir::Node& node) {
  for (const auto [x, bias] : EitherOrder(node)) {
    if (ProducedBy(x, "MatMul") != nullptr && IsFilledWith(bias, 0)) return x;
  }
  return nullptr;
}

ir::Value* PassedOn(const ir::Node& node, const Options& options) {
  static const absl::flat_hash_map<std::string_view, ir::Value* (*)(const ir::Node&)> kRules = {
      {"Add", PlusZero},   {"And", BesideNeutral<1>}, {"Cast", ThroughCasts},    {"Concat", SoleInput},
      {"Div", BeforeOne},  {"Expand", FirstInput},    {"Mul", BesideNeutral<1>}, {"Neg", Twice},
      {"Not", Twice},      {"Or", BesideNeutral<0>},  {"Pad", NotPadded},        {"Pow", BeforeOne},
      {"Slice", Forwards}, {"Sub", MinusZero},        {"Tile", FirstInput},      {"Where", Chosen},
  };
  if (node.op == "Add" && options.fold_weights) {
    if (ir::Value* product = WithoutZeroBias(node)) return product;
  }
  const auto rule = kRules.find(node.op);
  return rule == kRules.end() ? nullptr : rule->second(node);
}

}  // namespace

void RemoveNoOps(ir::Model& model, const Options& options) {
  Rewrite(model, [&](ir::Node& node, ir::Builder& /*builder*/) -> Replacement {
    ir::Value* same = PassedOn(node, options);
    if (same == nullptr || same->type.dtype != node.output()->type.dtype || !HaveSameShape(same, node.output())) {
      return std::nullopt;
    }
    return ir::ValueList{same};
  });
}

}  // namespace tsonnx::passes
