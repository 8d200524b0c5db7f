#pragma once

#include <tsonnx/verify.h>

#include <vector>

#include "lib/verify/trials.h"

namespace tsonnx::verify {

// A trial for each of options.inputs and options.data. Refuses a value that is missing, misnamed or misshapen. The
// arguments must outlive the trials.
std::vector<Trial> UserTrials(const program::Program& program, const program::Inputs& inputs,
                              const std::vector<lowering::Argument>& inputs_of_file, const VerifyOptions& options);

}  // namespace tsonnx::verify
