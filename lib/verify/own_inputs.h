#pragma once

#include <tsonnx/verify.h>

#include <string>
#include <vector>

#include "lib/verify/trials.h"

namespace tsonnx::verify {

std::string DeclaredType(const lowering::Argument& input);  // "float32[n,3]"

// Adds the value of each input in an argument, under the input's name.
void Flatten(const lowering::Argument& argument, const c10::IValue& value, program::Feeds& feeds);

// A trial for each of options.inputs and options.data. Refuses a value that is missing, misnamed or misshapen. The
// arguments must outlive the trials.
std::vector<Trial> OwnTrials(const program::Program& program, const program::Inputs& inputs,
                             const std::vector<lowering::Argument>& inputs_of_file, const VerifyOptions& options);

}  // namespace tsonnx::verify
