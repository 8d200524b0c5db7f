#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

enum class Filter : uint8_t { kNearest, kNearestExact, kLinear, kCubic, kLanczos };

// A change of size along one axis.
struct Stretch {
  Dim from;
  Dim to;
  std::optional<Scalar> scale;  // if given, this maps the coordinates in place of to / from
};

struct Resampling {
  Filter filter = Filter::kNearest;
  bool antialias = false;
  bool align_corners = false;
  std::vector<Stretch> axes;  // those after the batch and the channels
};

// floor(size * scale), in doubles, as PyTorch computes the size of the result.
Dim ScaledSize(Context& context, const Dim& size, const Scalar& scale);

// One Resize node where that provably reads the pixels that PyTorch does. Otherwise, the pixels are gathered by
// PyTorch's own arithmetic, rounding errors included.
Tensor Resample(const Tensor& x, const Resampling& resampling);

// The gradient of its input, from that of its result.
Tensor ResampleBack(const Tensor& gradient, const Resampling& resampling);

}  // namespace tsonnx::symbolics
