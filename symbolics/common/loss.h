#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

// In the order of the `reduction` argument.
enum class LossReduction : uint8_t { kNone, kMean, kSum };

LossReduction ReductionOf(Call& call);

// Applies the `reduction` argument. The mean of no losses is NaN.
Tensor ReduceLosses(Call& call, const Tensor& losses);

// A symbolic from the unreduced losses. They may be computed in float32; the result has the first argument's dtype.
Symbolic Loss(std::function<Tensor(Call&)> losses);

// A real argument, in the dtype that the losses are computed in.
Tensor LossInput(Call& call, std::string_view name);

inline Tensor Hinge(const Tensor& x) { return Maximum(x, 0); }

}  // namespace tsonnx::symbolics
