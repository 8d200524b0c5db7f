#pragma once

#include <tsonnx/verify.h>

#include <optional>

#include "lib/api/job.h"
#include "lib/verify/samples.h"

// Why a file disagrees with its model. Both give nothing if they find no fault, and throw if they cannot look.

namespace tsonnx::verify {

// Exports the program again with every intermediate tensor as an output, and finds the first that differs.
std::optional<Diagnostic> FirstDivergingOperator(const api::Job& job, const Sample& sample,
                                                 const VerifyOptions& options);

// The first operator whose weights are not the same in options.file as in a fresh export.
std::optional<Diagnostic> FirstDifferingWeight(const api::Job& job, const VerifyOptions& options);

}  // namespace tsonnx::verify
