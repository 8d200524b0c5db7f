#pragma once

#include <tsonnx/verify.h>

#include <vector>

#include "lib/program/compare.h"
#include "lib/program/samples.h"
#include "lib/verify/traits.h"

// How much rounding explains. docs/verifying.md states the numbers.

namespace tsonnx::verify {

inline bool HasUserTolerance(const VerifyOptions& options) { return options.rtol || options.atol; }

// The typical magnitude of what is expected.
double ScaleOf(const at::Tensor& expected, const at::Tensor& actual);

program::Tolerance ToleranceFor(const at::Tensor& expected, const at::Tensor& actual, const Numerics& numerics,
                                const VerifyOptions& options);

// A few copies of the inputs that differ from them by rounding. Equal values stay equal, and whole numbers stay whole.
std::vector<program::Feeds> Nudged(const program::Feeds& feeds, const Numerics& numerics);

// What to allow where those move PyTorch's own result by up to `noise`.
double AllowanceFor(double noise, const Numerics& numerics);

}  // namespace tsonnx::verify
