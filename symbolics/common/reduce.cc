#include "symbolics/common/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "symbolics/common/complex_math.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/real_math.h"

namespace tsonnx::symbolics {
namespace {

// Whether `x` comes from the inputs in a few steps, none of them a layer: a recording or a table, of any length.
bool IsRawData(const Tensor& x) {
  constexpr size_t kMaxValues = 64;
  constexpr std::array kLayers = {"Conv", "ConvTranspose", "Gemm", "GRU", "LSTM", "MatMul", "RNN"};
  std::vector<const ir::Value*> values = {x.value()};
  for (size_t i = 0; i < values.size(); ++i) {
    const ir::Node* node = values[i]->producer;
    if (node == nullptr) continue;
    if (values.size() > kMaxValues || std::ranges::count(kLayers, node->op) > 0) return false;
    for (const ir::Value* input : node->inputs) {
      if (input != nullptr && !input->constant && !input->contents) values.push_back(input);
    }
  }
  return true;
}

}  // namespace

Reduction ReadReduction(Call& call) {
  Tensor self = call.tensor("self");
  const bool keepdim = call.flag("keepdim", false);
  if (!self.has_rank() && !call.has("dim") && !keepdim) self = Flatten(self);
  Ints axes = call.has("dim") ? call.axes("dim", self) : Ints{};
  if (axes.empty() || self.rank() == 0) axes = AxisRange(0, self.rank());
  return {.self = self, .axes = axes, .keepdim = keepdim};
}

Reduction ReadPrimitiveReduction(Call& call) {
  const Tensor x = call.tensor("inp");
  return {.self = x, .axes = call.has("dims") ? call.axes("dims", x) : AxisRange(0, x.rank())};
}

Tensor ToAccumulate(Call& call, const Tensor& x) {
  const bool integral = x.dtype() == kBool || IsInteger(x.dtype());
  return Cast(x, call.optional_dtype("dtype").value_or(integral ? kInt64 : x.dtype()));
}

Dim CountAlong(const Tensor& x, const Ints& axes) {
  Dim count = 1;
  for (const int64_t axis : axes) count *= x.size(axis);
  return count;
}

Tensor WideUnlessShort(const Tensor& x, const Ints& axes) {
  constexpr int64_t kShort = 1 << 14;
  const bool drifts = IsFloating(x.dtype()) && TargetHas(x.context(), Fault::kDriftingSums);
  return !drifts || Provably(LessOrEqual(CountAlong(x, axes), kShort)) ? x : Cast(x, kFloat64);
}

bool IsLongSum(const Tensor& x, const Ints& axes) {
  constexpr int64_t kLong = 1 << 18;
  if (!x.has_rank()) return false;
  const std::optional<int64_t> count = CountAlong(x, axes).known();
  return count ? *count > kLong : std::ranges::count(axes, 0) > 0;
}

Tensor Average(const Tensor& x, const Ints& axes, bool keepdim) {
  const Dim count = CountAlong(x, axes);
  const Tensor wide = IsLongSum(x, axes) || (!count.known() && IsRawData(x)) ? WideUnlessShort(x, axes) : x;
  if (Provably(Greater(count, 0))) return Cast(Mean(wide, axes, keepdim), x.dtype());
  return Cast(Sum(Widened(wide), axes, keepdim) / count, x.dtype());  // ReduceMean of nothing is undefined
}

Tensor VectorNorm(const Tensor& x, double order, const Ints& axes, bool keepdim) {
  if (IsComplex(x.dtype())) return VectorNorm(Magnitude(x), order, axes, keepdim);
  if (order == 0) return Sum(Cast(NonZero(x), x.dtype()), axes, keepdim);
  if (axes.empty()) return Abs(x);
  if (order == 1) return Reduce("ReduceL1", x, axes, keepdim);
  if (order == 2) return Reduce("ReduceL2", x, axes, keepdim);
  if (std::isinf(order)) return Extremum(order > 0 ? Extreme::kMax : Extreme::kMin, Abs(x), axes, keepdim);
  return Cast(Pow(Sum(Pow(Abs(Widened(x)), order), axes, keepdim), 1 / order), x.dtype());
}

// ReduceLogSumExp gives NaN when the largest element is infinite, as it is in a row that is all masked.
Tensor LogSumExp(const Tensor& x, const Ints& axes, bool keepdim) {
  if (axes.empty()) return x;
  const Tensor wide = Widened(x);
  const Tensor largest = Reduce("ReduceMax", wide, axes, true);
  const Tensor shift = Where(IsInf(largest), 0, largest);
  const Tensor result = Log(Sum(Exp(wide - shift), axes, true)) + shift;
  return Cast(keepdim ? result : Squeeze(result, axes), x.dtype());
}

Tensor Extremum(Extreme which, const Tensor& x, const Ints& axes, bool keepdim) {
  if (axes.empty()) return x;
  if (x.dtype() == kBool) return which == Extreme::kMax ? Any(x, axes, keepdim) : All(x, axes, keepdim);
  const Tensor extremum = Reduce(which == Extreme::kMax ? "ReduceMax" : "ReduceMin", x, axes, keepdim);
  return IsFloating(x.dtype()) ? Where(Any(IsNaN(x), axes, keepdim), kNaN, extremum) : extremum;
}

Tensor ArgExtremum(Extreme which, const Tensor& x, int64_t axis, bool keepdim) {
  Tensor position = Emit(which == Extreme::kMax ? "ArgMax" : "ArgMin", {x.dtype() == kBool ? Cast(x, kInt32) : x},
                         {{"axis", ir::NormalizeAxis(axis, x.rank())}, {"keepdims", keepdim}});
  if (!IsFloating(x.dtype())) return position;
  const Tensor nan = IsNaN(x);
  return Where(Any(nan, {axis}, keepdim), ArgExtremum(Extreme::kMax, nan, axis, keepdim), position);
}

Dim LargestCount(const Tensor& counts) {
  const Tensor finite = Flatten(Where(IsFinite(counts), counts, 0));
  return Scalar::Of(Cast(Ceil(Reduce("ReduceMax", PadAxis(finite, 0, 0, 1), {0})), kInt64)).ToDim();
}

}  // namespace tsonnx::symbolics
