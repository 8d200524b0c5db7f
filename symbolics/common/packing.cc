#include "symbolics/common/packing.h"

#include <memory>
#include <utility>

namespace tsonnx::symbolics {
namespace {

struct PaddedForm : Note {
  PaddedForm(Tensor tensor, const Packing& packing, bool zeros)
      : padded(std::move(tensor)), positions(packing.positions.value()), zero_padded(zeros) {}

  Tensor padded;
  const ir::Value* positions;  // tells the packing from any other
  bool zero_padded;
};

// For a descending `x`: bool[count, x.size(0)], whether each element is above the number of the row.
Tensor Staircase(const Tensor& x, const Dim& count) {
  return AssumeShape(IotaAlong(x.context(), count, 0, 2) < x, {count, x.size(0)});
}

}  // namespace

Packing::Packing(Tensor sorted_lengths, Dim longest)
    : lengths(std::move(sorted_lengths)),
      steps(std::move(longest)),
      present(Staircase(lengths, steps)),
      positions(Transpose(Emit("NonZero", {present}), 0, 1)) {}

Packing Packing::Of(const Tensor& batch_sizes) {
  if (const auto* noted = batch_sizes.note<Packing>()) return *noted;
  RaiseUnless(batch_sizes.rank() == 1 && batch_sizes.dtype() == kInt64, "batch_sizes must be a 1-d int64 tensor");
  const Dim batch = Scalar::Of(Select(batch_sizes, 0, 0)).ToDim();
  return {Sum(Cast(Staircase(batch_sizes, batch), kInt64), {1}), batch_sizes.size(0)};
}

Tensor Packing::BatchSizes() const { return Sum(Cast(present, kInt64), {1}); }

Tensor Packing::Pack(const Tensor& padded, bool zero_padded) const {
  return Emit("GatherND", {padded, positions}).WithNote(std::make_shared<PaddedForm>(padded, *this, zero_padded));
}

Tensor Packing::Unpack(const Tensor& rows, const std::optional<Scalar>& padding) const {
  if (const auto* form = rows.note<PaddedForm>(); form != nullptr && form->positions == positions.value()) {
    if (!padding || (form->zero_padded && padding->Is(0))) return form->padded;
    return Where(Unsqueeze(present, AxisRange(2, form->padded.rank())), form->padded, *padding);
  }
  Dims shape = rows.shape();
  shape.front() = lengths.size(0);
  shape.insert(shape.begin(), steps);
  return Emit("ScatterND", {Full(rows.context(), shape, padding.value_or(0), rows.dtype()), positions, rows});
}

}  // namespace tsonnx::symbolics
