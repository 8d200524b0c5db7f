#pragma once

#include <tsonnx/verify.h>

#include <optional>

#include "lib/driver/job.h"
#include "lib/program/samples.h"

// Why a file disagrees with its model. Both give nothing if they find no fault, and throw if they cannot look.

namespace tsonnx::verify {

// Exports the program again with every intermediate tensor as an output, and finds the first that differs.
std::optional<Diagnostic> FirstDivergingOperator(const driver::Job& job, const program::Sample& sample,
                                                 const VerifyOptions& options);

// The first operator whose weights are not the same in options.file as in a fresh export.
std::optional<Diagnostic> FirstDifferingWeight(const driver::Job& job, const VerifyOptions& options);

}  // namespace tsonnx::verify
