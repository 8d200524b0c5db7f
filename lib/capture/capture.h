#pragma once

#include <memory>

#include "lib/capture/eager_code.h"
#include "lib/program/arguments.h"

namespace tsonnx::capture {

// Turns the recording of a call on the examples into a program that is right for every declared input, by recording
// the model again wherever a read may come out otherwise (docs/architecture.md). Throws a Refusal or a Failure.
std::shared_ptr<const program::Program> Capture(const EagerCode& code, Recording example,
                                                const program::Declaration& declaration,
                                                const lowering::Registry& registry, lowering::Weights weights,
                                                bool allow_baked);

// For code that the recorder cannot follow: torch.export's program of it, once that has passed the self-check.
std::shared_ptr<const program::Program> Adopt(const EagerCode& code, tape::TapeProgram::Parts exported,
                                              std::vector<Arguments> tried, const program::Declaration& declaration,
                                              const lowering::Registry& registry, lowering::Weights weights);

// A program that gives the code's answers, and cannot be lowered.
std::shared_ptr<const program::Program> Unrecorded(const EagerCode& code);

}  // namespace tsonnx::capture
