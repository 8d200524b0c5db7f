#pragma once

#include <tsonnx/verify.h>

#include <functional>
#include <memory>
#include <vector>

#include "lib/driver/job.h"
#include "lib/program/samples.h"

// Runs a file in ONNX Runtime beside its Program. These throw for bad input, and for a file that cannot be loaded.

namespace tsonnx::verify {

// Verifies what a job has exported, or options.file in its place. Dropout that is switched on is left out on both
// sides, which would drop different elements.
Report VerifyExport(driver::Job job, const driver::Exported& exported, const VerifyOptions& options);

// Gives a program that can be lowered in place of one that can only be run, once the inputs are declared.
using Capture = std::function<std::shared_ptr<const program::Program>(const driver::Job&)>;

// Verifies options.file, which need not come from tsonnx, against a program that need not be exportable. The file
// supplies the input names and dynamic axes, and also the inputs if neither the job nor the program has any.
Report VerifyFile(driver::Job job, const VerifyOptions& options, const Capture& capture = nullptr);

// A tensor for each input of options.file, for a model that says nothing of its own inputs.
std::vector<program::NamedValue> ExamplesForFile(const VerifyOptions& options);

}  // namespace tsonnx::verify
