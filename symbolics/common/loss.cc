#include "symbolics/common/loss.h"

#include "symbolics/common/elementwise.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics {

LossReduction ReductionOf(Call& call) {
  if (!call.has("reduction")) return LossReduction::kNone;
  if (const auto* name = call.value("reduction").get_if<std::string>()) {
    RaiseUnless(*name == "mean" || *name == "sum", *name, " is not a valid reduction");
    return *name == "mean" ? LossReduction::kMean : LossReduction::kSum;
  }
  const int64_t code = call.integer("reduction");
  RaiseUnless(code >= 0 && code <= static_cast<int64_t>(LossReduction::kSum), code, " is not a valid reduction");
  return static_cast<LossReduction>(code);
}

Tensor ReduceLosses(Call& call, const Tensor& losses) {
  const LossReduction reduction = ReductionOf(call);
  if (reduction == LossReduction::kNone) return losses;
  const Ints axes = AxisRange(0, losses.rank());
  return reduction == LossReduction::kMean ? Average(losses, axes) : Sum(losses, axes);
}

Symbolic Loss(std::function<Tensor(Call&)> losses) {
  return [losses = std::move(losses)](Call& call) -> Value {
    return Cast(ReduceLosses(call, losses(call)), TensorAt(call, 0).dtype());
  };
}

Tensor LossInput(Call& call, std::string_view name) {
  return Cast(call.tensor(name), ComputeType(TensorAt(call, 0).dtype()));
}

}  // namespace tsonnx::symbolics
