#pragma once

#include <span>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// torch.promote_types.
DType PromoteTypes(DType a, DType b);

// torch.result_type of tensors, Scalars and lists of them. Tensors outrank 0-d tensors, which outrank numbers, unless
// the lower one is of a higher kind (bool, integer, floating, complex). None is skipped.
DType ResultType(Context& context, std::span<const Value> operands);

// The dtype of a tensor made from a number: bool, int64, or the default dtype and its complex twin.
DType DefaultDTypeFor(Context& context, const Scalar& number);

// The dtype in which PyTorch computes on this one: float32 for the halves.
constexpr DType ComputeType(DType dtype) { return ir::IsHalf(dtype) ? DType::kFloat32 : dtype; }

// torch.can_cast.
bool CanCast(DType from, DType to);

}  // namespace tsonnx::lowering
