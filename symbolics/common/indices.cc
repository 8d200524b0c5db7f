#include "symbolics/common/indices.h"

#include <algorithm>

#include "symbolics/common/movement.h"

namespace tsonnx::symbolics {
namespace {

bool HoldsIndices(const Tensor& x) { return x.dtype() == kInt64 || x.dtype() == kInt32; }

}  // namespace

Tensor AsIndices(const Tensor& index) {
  RaiseUnless(HoldsIndices(index), "expected int64 or int32 indices, not ", index.dtype());
  return Cast(index, kInt64);
}

Tensor IndexVector(Call& call) {
  const Tensor index = AsIndices(call.tensor("index"));
  RaiseUnless(index.rank() <= 1, "the index must be a vector");
  return ToRank(index, 1);
}

bool MustBeEmpty(const Tensor& index, const Tensor& x) {
  const bool fits = std::max<int64_t>(index.rank(), 1) == std::max<int64_t>(x.rank(), 1) && HoldsIndices(index);
  RaiseUnless(fits || Possibly(Equal(index.numel(), 0)),
              "the index must be int64 or int32, and have as many axes as the input");
  return !fits || index.numel() == 0;
}

std::pair<Tensor, Tensor> BroadcastWithMask(Call& call) {
  const Tensor self = call.tensor("self");
  const Tensor mask = call.tensor("mask");
  RaiseUnless(mask.dtype() == kBool, "the mask must be bool, not ", mask.dtype());
  const Dims shape = CommonShape({self, mask});
  return {BroadcastTo(self, shape), BroadcastTo(mask, shape)};
}

Tensors Pairs(Context& context, const Dim& count) {
  const Tensor above_diagonal = NonZeroCoordinates(IotaAlong(context, count, 0, 2) < Iota(context, count));
  return Rows(AssumeShape(above_diagonal, {2, FloorDiv(count * (count - 1), 2)}));
}

}  // namespace tsonnx::symbolics
